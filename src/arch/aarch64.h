/* The parts of the AArch64 descriptor. Private to this folder and its tests. */
#pragma once

#include "arch/arch.h"

enum {
    AARCH64_FP = 29,
    AARCH64_LR = 30,
    AARCH64_SP = 31,
    AARCH64_INSTRUCTION_SIZE = 4,
};

/* The instruction at that index of `code`; 0, which is none, past the end. */
uint32_t aarch64_instruction(Code code, size_t index);

/* `count` bits of an instruction from bit `lowest` up. */
static inline uint32_t aarch64_field(uint32_t instruction, unsigned lowest, unsigned count)
{
    return instruction >> lowest & ((1U << count) - 1);
}

static inline int64_t aarch64_signed_field(uint32_t instruction, unsigned lowest, unsigned count)
{
    int64_t value = aarch64_field(instruction, lowest, count);
    return value >> (count - 1) ? value - (INT64_C(1) << count) : value;
}

/* See the members of Arch with these names. */
bool aarch64_trace_frame(Code function, uint64_t pc, FrameLayout *layout);
uint64_t aarch64_jump_target(Code code);
uint64_t aarch64_find_first_argument(Code around, const Registers *registers);
const char *aarch64_syscall_name(long number);
