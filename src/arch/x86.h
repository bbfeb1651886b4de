/* The code that the x86-64 and i386 descriptors share. Private to arch/ and its tests. */
#pragma once

#include "arch/arch.h"

/* Register numbers as instructions encode them, which is not DWARF's order. */
enum {
    X86_RBX = 3,
    X86_RSP = 4,
    X86_RBP = 5,
    X86_NO_REGISTER = -1,
};

/*
 * X86_ESCAPED is added to an opcode that follows the 0F escape byte. X86_OTHER stands for every
 * VEX, EVEX and three-byte opcode, since no caller needs to tell them apart.
 */
enum {
    X86_ESCAPED = 0x100,
    X86_OTHER = 0x200,
};

typedef struct {
    unsigned length;
    unsigned opcode;
    bool wide;           /* its operands are as wide as an address */
    int opcode_register; /* the register in the opcode's low bits, as for push and pop */
    int reg;             /* ModRM's register operand; its low three bits may extend the opcode */
    int rm;              /* ModRM's other operand, if it is a register */
    int base;            /* the base register, if ModRM's other operand is [base + displacement] */
    int32_t displacement;
    int64_t immediate;
} X86Instruction;

/* Decodes the instruction at the start of `code`. False if it is invalid or runs past the end. */
bool x86_decode(Bytes code, unsigned word_size, X86Instruction *instruction);
/* Whether the last `length` bytes of `code` are one instruction. */
bool x86_decode_last(Bytes code, unsigned length, unsigned word_size, X86Instruction *instruction);

/*
 * The initial saved_fp_depth when code is followed from the middle of a function. When rbp is
 * popped, x86_apply replaces it with the negated depth of the slot.
 */
enum {
    X86_FP_NOT_RESTORED = -1,
};

/* Changes `layout` to what it is after the instruction. */
void x86_apply(FrameLayout *layout, const X86Instruction *instruction);

/* See the members of Arch with these names. */
bool x86_trace_frame(Bytes function, uint64_t pc, unsigned word_size, FrameLayout *layout);
bool x86_trace_return(Bytes code, uint64_t pc, unsigned word_size, FrameLayout *layout);
uint64_t x86_jump_target(Bytes code, unsigned word_size);
bool x86_ends_with_call(Bytes code, unsigned word_size, uint64_t *callee);
uint64_t x86_stub_slot(Bytes code, unsigned word_size, uint64_t got_address);
const char *x86_64_syscall_name(long number);
const char *i386_syscall_name(long number);
