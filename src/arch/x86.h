/* The parts of the x86-64 descriptor. Private to this folder and its tests. */
#pragma once

#include "arch/arch.h"

/* Register numbers as instructions encode them, which is not DWARF's order. */
enum {
    X86_RSP = 4,
    X86_RBP = 5,
    X86_NO_REGISTER = -1,
};

/* Added to an opcode that follows the 0F escape, and to any that no caller needs to tell apart. */
enum {
    X86_ESCAPED = 0x100,
    X86_OTHER = 0x200,
};

typedef struct {
    unsigned length;
    unsigned opcode;
    bool wide;           /* 64-bit operands */
    int opcode_register; /* the register in the opcode's low bits, as for push and pop */
    int reg;             /* ModRM's register operand; its low three bits may extend the opcode */
    int rm;              /* ModRM's other operand, if it is a register */
    int base;            /* that operand's base register, if it is [base + displacement] */
    int32_t displacement;
    int64_t immediate;
} X86Instruction;

/* Decodes the 64-bit instruction at `bytes`. False if it is invalid or runs past `size`. */
bool x86_decode(const uint8_t *bytes, size_t size, X86Instruction *instruction);

/* See the members of Arch with these names. */
bool x86_trace_frame(Code function, uint64_t pc, FrameLayout *layout);
const char *x86_64_syscall_name(long number);
