/* Works out a frame's layout by following every path through the function's code. */
#include "arch/x86.h"

#include <glib.h>

enum {
    WORD = 8,
    LARGEST_FUNCTION = 512 * 1024,
    LARGEST_FRAME = 1 << 28,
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
    OP_JCC8 = 0x70,
    OP_ARITHMETIC_IMM32 = 0x81,
    OP_ARITHMETIC_IMM8 = 0x83,
    OP_XCHG = 0x87,
    OP_MOV = 0x89,
    OP_MOV_LOAD = 0x8b,
    OP_LEA = 0x8d,
    OP_POP_MEMORY = 0x8f,
    OP_PUSHF = 0x9c,
    OP_POPF = 0x9d,
    OP_RET_IMM = 0xc2,
    OP_RET = 0xc3,
    OP_LEAVE = 0xc9,
    OP_INT3 = 0xcc,
    OP_LOOP = 0xe0,
    OP_JMP32 = 0xe9,
    OP_JMP8 = 0xeb,
    OP_HLT = 0xf4,
    OP_INDIRECT = 0xff,
    OP_UD2 = X86_ESCAPED + 0x0b,
    OP_JCC32 = X86_ESCAPED + 0x80,
};

/* Opcode extensions. */
enum {
    ARITHMETIC_ADD = 0,
    ARITHMETIC_SUB = 5,
    ARITHMETIC_CMP = 7,
    INDIRECT_JMP = 4,
    INDIRECT_PUSH = 6,
};

typedef struct {
    Code function;
    FrameLayout *layouts; /* by offset; sp_depth is 0 where no path has led yet */
    GArray *pending;      /* offsets whose layout has changed */
    FrameLayout at_switch;
    bool in_switch_cases;
} Tracer;

static void grow(FrameLayout *layout, int64_t bytes)
{
    int64_t depth = layout->sp_depth + bytes;
    if (depth < WORD || depth > LARGEST_FRAME)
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
    grow(layout, -displacement);
}

/* fp = base + displacement */
static void load_fp(FrameLayout *layout, int base, int64_t displacement)
{
    int64_t depth = layout->sp_depth - displacement;
    bool in_frame = base == X86_RSP && !layout->sp_varies && depth > 0 && depth < LARGEST_FRAME;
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
    if (!layout->saved_fp_depth && !layout->sp_varies && depth > 0 && depth < LARGEST_FRAME)
        layout->saved_fp_depth = (int32_t)depth;
}

static void pop(FrameLayout *layout, int destination)
{
    if (destination == X86_RBP) {
        layout->fp_depth = 0;
        if (layout->sp_depth == layout->saved_fp_depth)
            layout->saved_fp_depth = 0;
    }
    grow(layout, -WORD);
}

static void apply_arithmetic(FrameLayout *layout, const X86Instruction *instruction)
{
    int operation = instruction->reg & 7;
    if (instruction->rm != X86_RSP || operation == ARITHMETIC_CMP)
        return;
    if (operation == ARITHMETIC_SUB)
        grow(layout, instruction->immediate);
    else if (operation == ARITHMETIC_ADD)
        grow(layout, -instruction->immediate);
    else
        layout->sp_varies = true;
}

static void apply(FrameLayout *layout, const X86Instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_PUSH ... OP_PUSH + 7:
        grow(layout, WORD);
        if (instruction->opcode_register == X86_RBP)
            store_fp(layout, layout->sp_depth);
        break;
    case OP_PUSH_IMM8:
    case OP_PUSH_IMM32:
    case OP_PUSHF:
        grow(layout, WORD);
        break;
    case OP_INDIRECT:
        grow(layout, (instruction->reg & 7) == INDIRECT_PUSH ? WORD : 0);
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

/* Paths that disagree about sp make it vary. That happens once at most, so the trace ends. */
static void reach(Tracer *tracer, uint64_t offset, FrameLayout layout)
{
    if (offset >= tracer->function.size)
        return;
    FrameLayout *known = &tracer->layouts[offset];
    if (known->sp_depth) {
        bool agrees = !layout.sp_varies && layout.sp_depth == known->sp_depth;
        if (agrees || known->sp_varies || tracer->in_switch_cases)
            return;
        known->sp_depth = MIN(known->sp_depth, layout.sp_depth);
        known->sp_varies = true;
    } else {
        *known = layout;
    }
    g_array_append_val(tracer->pending, offset);
}

static bool decode_at(const Tracer *tracer, uint64_t offset, X86Instruction *instruction)
{
    return x86_decode(tracer->function.bytes + offset, tracer->function.size - offset, instruction);
}

static void follow(Tracer *tracer, uint64_t offset)
{
    X86Instruction instruction;
    if (!decode_at(tracer, offset, &instruction))
        return;
    FrameLayout layout = tracer->layouts[offset];
    apply(&layout, &instruction);
    uint64_t next = offset + instruction.length;
    switch (instruction.opcode) {
    case OP_RET:
    case OP_RET_IMM:
    case OP_INT3:
    case OP_HLT:
    case OP_UD2:
        return;
    case OP_JMP8:
    case OP_JMP32:
        next += (uint64_t)instruction.immediate;
        break;
    case OP_JCC8 ... OP_JCC8 + 15:
    case OP_JCC32 ... OP_JCC32 + 15:
    case OP_LOOP ... OP_LOOP + 3:
        reach(tracer, next + (uint64_t)instruction.immediate, layout);
        break;
    case OP_INDIRECT:
        if ((instruction.reg & 7) != INDIRECT_JMP)
            break;
        /* The deepest one is a switch; a shallower one is a tail call. */
        if (layout.sp_depth > tracer->at_switch.sp_depth)
            tracer->at_switch = layout;
        return;
    default:
        break;
    }
    reach(tracer, next, layout);
}

static void follow_from(Tracer *tracer, uint64_t offset, FrameLayout layout)
{
    reach(tracer, offset, layout);
    while (tracer->pending->len > 0) {
        uint64_t next = g_array_index(tracer->pending, uint64_t, tracer->pending->len - 1);
        g_array_set_size(tracer->pending, tracer->pending->len - 1);
        follow(tracer, next);
    }
}

/* Jump tables are not read: code that no path has reached is taken for the cases of a switch. */
static void follow_switch_cases(Tracer *tracer)
{
    tracer->in_switch_cases = true;
    X86Instruction instruction;
    for (uint64_t offset = 0; decode_at(tracer, offset, &instruction); offset += instruction.length)
        follow_from(tracer, offset, tracer->at_switch);
}

/* The layout before the instruction that `offset` is in, or NULL if no path leads there. */
static const FrameLayout *layout_at(const Tracer *tracer, uint64_t offset)
{
    uint64_t start = offset;
    while (start > 0 && !tracer->layouts[start].sp_depth)
        start--;
    X86Instruction instruction;
    bool covers = decode_at(tracer, start, &instruction) && start + instruction.length > offset;
    return covers ? &tracer->layouts[start] : NULL;
}

bool x86_trace_frame(Code function, uint64_t pc, FrameLayout *layout)
{
    uint64_t offset = pc - function.address;
    function.size = MIN(function.size, (size_t)LARGEST_FUNCTION);
    if (offset >= function.size)
        return false;

    g_autofree FrameLayout *layouts = g_new0(FrameLayout, function.size);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    Tracer tracer = {.function = function, .layouts = layouts, .pending = pending};
    follow_from(&tracer, 0, (FrameLayout){.sp_depth = WORD});
    if (!layout_at(&tracer, offset) && tracer.at_switch.sp_depth)
        follow_switch_cases(&tracer);
    const FrameLayout *found = layout_at(&tracer, offset);
    if (found)
        *layout = *found;
    return found != NULL;
}
