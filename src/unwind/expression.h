/* An evaluator of DWARF expressions, which reads one frame's registers and a copy of the stack. */
#pragma once

#include <elfutils/libdw.h>

#include "process/task.h"

/* The state that an expression can read. */
typedef struct {
    const Arch *arch;
    const Registers *registers;
    const StackCopy *stack;
    uint64_t cfa;              /* the canonical frame address, once it is known */
    uint64_t frame_base, bias; /* for DW_OP_fbreg (0 if unknown) and DW_OP_addr */
} Machine;

/* Reads one of the target's words from the stack copy. False if the copy lacks it. */
bool machine_read_word(const Machine *machine, uint64_t address, uint64_t *value);

/* Evaluates the expression. Returns STACK_COMPLETE, or the reason why it failed. */
StackEnd expression_compute(const Machine *machine, const Dwarf_Op *ops, size_t count,
                            uint64_t *result);

/* Evaluates a location description, and gives the word at that location. Returns as above. */
StackEnd expression_fetch(const Machine *machine, const Dwarf_Op *ops, size_t count,
                          uint64_t *value);

/* Whether a location whose last operation is `last` computes the value, and not its address. */
bool expression_gives_value(const Dwarf_Op *last);
