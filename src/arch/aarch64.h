/* The functions that the files of the AArch64 descriptor share. Private to arch/ and its tests. */
#pragma once

#include "arch/arch.h"

enum {
    AARCH64_FP = 29,
    AARCH64_LR = 30,
    AARCH64_SP = 31,
    AARCH64_INSTRUCTION_SIZE = 4,
};

/* Returns instruction number `index` of `code`; past the end, 0, which is not a valid one. */
uint32_t aarch64_instruction(Bytes code, size_t index);

/* Returns `count` bits of an instruction, starting at bit `lowest`. */
static inline uint32_t aarch64_field(uint32_t instruction, unsigned lowest, unsigned count)
{
    return instruction >> lowest & ((1U << count) - 1);
}

/* Like aarch64_field, with sign extension. */
static inline int64_t aarch64_signed_field(uint32_t instruction, unsigned lowest, unsigned count)
{
    int64_t value = aarch64_field(instruction, lowest, count);
    return value >> (count - 1) ? value - (INT64_C(1) << count) : value;
}

/* See the members of Arch with these names. */
bool aarch64_trace_frame(Bytes function, uint64_t pc, FrameLayout *layout);
uint64_t aarch64_jump_target(Bytes code);
uint64_t aarch64_find_first_argument(Bytes around, const Registers *registers);
const char *aarch64_syscall_name(long number);
