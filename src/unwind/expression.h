/* Evaluating DWARF expressions against a copy of a stack. */
#pragma once

#include <elfutils/libdw.h>

#include "target/task.h"

typedef struct {
    const Arch *arch;
    const Registers *registers;
    const StackCopy *stack;
    uint64_t cfa;              /* the canonical frame address, once it is known */
    uint64_t frame_base, bias; /* for the locations of variables */
} Machine;

/* Reads one of the target's words from the copy. False if it is outside. */
bool machine_read_word(const Machine *machine, uint64_t address, uint64_t *value);

/* Computes the expression. Returns STACK_COMPLETE, or what stood in the way. */
StackEnd expression_compute(const Machine *machine, const Dwarf_Op *ops, size_t count,
                            uint64_t *result);

/* The same for one that describes where a value is, giving that value. */
StackEnd expression_fetch(const Machine *machine, const Dwarf_Op *ops, size_t count,
                          uint64_t *value);

/* Whether a location that ends so computes the value itself, and not its address. */
bool expression_gives_value(const Dwarf_Op *last);
