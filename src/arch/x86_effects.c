/*
 * Applies one x86 instruction to a FrameLayout. The return address is always the frame's top word,
 * so return_depth also serves as the word size.
 */
#include "arch/x86.h"

enum {
    MAX_FRAME_SIZE = 1 << 28,
};

enum {
    OP_ADD = 0x01,
    OP_ADD_LOAD = 0x03,
    OP_AND = 0x21,
    OP_AND_LOAD = 0x23,
    OP_SUB = 0x29,
    OP_SUB_LOAD = 0x2b,
    OP_PUSH = 0x50,
    OP_POP = 0x58,
    OP_PUSH_IMM32 = 0x68,
    OP_PUSH_IMM8 = 0x6a,
    OP_ARITHMETIC_IMM32 = 0x81,
    OP_ARITHMETIC_IMM8 = 0x83,
    OP_XCHG = 0x87,
    OP_MOV = 0x89,
    OP_MOV_LOAD = 0x8b,
    OP_LEA = 0x8d,
    OP_POP_MEMORY = 0x8f,
    OP_PUSHF = 0x9c,
    OP_POPF = 0x9d,
    OP_LEAVE = 0xc9,
    OP_CALL = 0xe8,
    OP_INDIRECT = 0xff,
};

/* Opcode extensions. */
enum {
    ARITHMETIC_ADD = 0,
    ARITHMETIC_SUB = 5,
    ARITHMETIC_CMP = 7,
    INDIRECT_PUSH = 6,
};

static void grow_frame(FrameLayout *layout, int64_t bytes)
{
    int64_t depth = layout->sp_depth + bytes;
    if (depth < layout->return_depth || depth > MAX_FRAME_SIZE)
        layout->sp_varies = true;
    else
        layout->sp_depth = (int32_t)depth;
}

/* sp = base + displacement */
static void load_sp(FrameLayout *layout, int base, int64_t displacement)
{
    if (base == X86_RBP && layout->fp_depth) {
        layout->sp_depth = layout->fp_depth;
        layout->sp_varies = false;
    } else if (base != X86_RSP) {
        layout->sp_varies = true;
        return;
    }
    grow_frame(layout, -displacement);
}

/* fp = base + displacement */
static void load_fp(FrameLayout *layout, int base, int64_t displacement)
{
    int64_t depth = layout->sp_depth - displacement;
    bool in_frame = base == X86_RSP && !layout->sp_varies && depth > 0 && depth < MAX_FRAME_SIZE;
    layout->fp_depth = in_frame ? (int32_t)depth : 0;
}

static void load(FrameLayout *layout, int destination, int base, int64_t displacement)
{
    if (destination == X86_RSP)
        load_sp(layout, base, displacement);
    else if (destination == X86_RBP)
        load_fp(layout, base, displacement);
}

static void store_fp(FrameLayout *layout, int64_t depth)
{
    if (!layout->saved_fp_depth && !layout->sp_varies && depth > 0 && depth < MAX_FRAME_SIZE)
        layout->saved_fp_depth = (int32_t)depth;
}

static void pop(FrameLayout *layout, int destination)
{
    if (destination == X86_RBP) {
        layout->fp_depth = 0;
        if (layout->sp_depth == layout->saved_fp_depth)
            layout->saved_fp_depth = 0;
        else if (layout->saved_fp_depth == X86_FP_NOT_RESTORED)
            layout->saved_fp_depth = -layout->sp_depth;
    }
    grow_frame(layout, -layout->return_depth);
}

static void apply_arithmetic(FrameLayout *layout, const X86Instruction *instruction)
{
    int operation = instruction->reg & 7;
    if (instruction->rm != X86_RSP || operation == ARITHMETIC_CMP)
        return;
    if (operation == ARITHMETIC_SUB)
        grow_frame(layout, instruction->immediate);
    else if (operation == ARITHMETIC_ADD)
        grow_frame(layout, -instruction->immediate);
    else
        layout->sp_varies = true;
}

void x86_apply(FrameLayout *layout, const X86Instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_PUSH ... OP_PUSH + 7:
        grow_frame(layout, layout->return_depth);
        if (instruction->opcode_register == X86_RBP)
            store_fp(layout, layout->sp_depth);
        break;
    case OP_PUSH_IMM8:
    case OP_PUSH_IMM32:
    case OP_PUSHF:
        grow_frame(layout, layout->return_depth);
        break;
    case OP_CALL: /* a call to the next instruction is how 32-bit code finds its own address */
        grow_frame(layout, instruction->immediate == 0 && layout->return_depth == 4 ? 4 : 0);
        break;
    case OP_INDIRECT:
        grow_frame(layout, (instruction->reg & 7) == INDIRECT_PUSH ? layout->return_depth : 0);
        break;
    case OP_POP ... OP_POP + 7:
        pop(layout, instruction->opcode_register);
        break;
    case OP_POP_MEMORY:
    case OP_POPF:
        pop(layout, instruction->rm);
        break;
    case OP_LEAVE:
        load_sp(layout, X86_RBP, 0);
        pop(layout, X86_RBP);
        break;
    case OP_ARITHMETIC_IMM8:
    case OP_ARITHMETIC_IMM32:
        apply_arithmetic(layout, instruction);
        break;
    case OP_MOV:
        if (instruction->wide && instruction->reg == X86_RBP && instruction->base == X86_RSP)
            store_fp(layout, (int64_t)layout->sp_depth - instruction->displacement);
        load(layout, instruction->rm, instruction->reg, 0);
        break;
    case OP_MOV_LOAD:
        load(layout, instruction->reg, instruction->rm, 0);
        break;
    case OP_LEA:
        load(layout, instruction->reg, instruction->base, instruction->displacement);
        break;
    case OP_ADD:
    case OP_AND:
    case OP_SUB:
    case OP_XCHG:
        load(layout, instruction->rm, X86_NO_REGISTER, 0);
        break;
    case OP_ADD_LOAD:
    case OP_AND_LOAD:
    case OP_SUB_LOAD:
        load(layout, instruction->reg, X86_NO_REGISTER, 0);
        break;
    default:
        break;
    }
}
