/*
 * A Signature lists the parameters of a function and of its inlined calls at one address, with the
 * type and the DWARF location of each.
 */
#pragma once

#include "symbols/debug_info.h"

typedef enum {
    VALUE_OTHER, /* a structure or the like */
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_BOOLEAN,
    VALUE_CHARACTER,
    VALUE_FLOAT,
    VALUE_ENUMERATION,
    VALUE_POINTER,
    VALUE_STRING,
} ValueKind;

typedef struct {
    ValueKind kind;
    unsigned size;
    Dwarf_Die die;
} ValueType;

typedef struct {
    const Dwarf_Op *ops;
    size_t count; /* 0 if there is none */
    Dwarf_Attribute attribute;
} Expression;

typedef struct {
    const char *name;
    unsigned call; /* the index of its call at the address; 0 is the innermost */
    ValueType type;
    Expression location;
    bool is_constant;
    bool needs_prologue; /* it has no location list, so `location` holds only after the prologue */
    uint64_t constant;
} Parameter;

typedef struct {
    GArray *parameters; /* Parameter; their pointers are into the module's DWARF */
    Dwarf_Die function;
    Expression frame_base;
    uint64_t body; /* where the prologue ends; 0 if unknown */
    bool is_in_prologue;
} Signature;

/* Never NULL. The result has no parameters if `info` is NULL or does not cover `address`. */
Signature *signature_new(DebugInfo *info, uint64_t address);
void signature_free(Signature *signature);

/*
 * Returns the DW_AT_call_value expression for what `caller` put into a register, at the
 * call that returns to `return_address`. Empty unless that call was to `callee` and
 * `callee` makes no tail calls.
 */
Expression signature_passed_value(Signature *caller, uint64_t return_address, Signature *callee,
                                  unsigned register_number);

/* The name of the enumerator with that value; NULL if there is none. */
const char *enumerator_name(const ValueType *type, uint64_t value);
