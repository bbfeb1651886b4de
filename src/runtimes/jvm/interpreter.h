/*
 * HotSpot's interpreter is generated code, in pieces called codelets. rbp points to the running
 * method's frame, except for a few instructions as a method is entered or left.
 */
#pragma once

#include "runtimes/jvm/jvm.h"

typedef enum {
    INTERPRETER_IN_FRAME,
    INTERPRETER_AFTER_CALL, /* in a frame, at the address to which a Java method returns */
    INTERPRETER_ENTERING,   /* rbx is the method, r13 its caller's sp, and rbp still the caller's */
    INTERPRETER_LEAVING,    /* rbp is the caller's again */
} InterpreterPhase;

typedef struct {
    InterpreterPhase phase;
    /* When it is leaving: DWARF numbers, of which the first is -1 while that is still at sp. */
    int return_register, sp_register;
} InterpreterPlace;

struct JvmInterpreter *jvm_interpreter_new(const Jvm *jvm);
void jvm_interpreter_free(struct JvmInterpreter *interpreter);

/* Whether the pc is in the interpreter. */
bool jvm_is_interpreting(const Jvm *jvm, uint64_t pc);
/* For such a pc. */
InterpreterPlace jvm_interpreter_place(const Jvm *jvm, uint64_t pc);
