/* Works out a frame's layout by following every path through the function's code. */
#include "arch/x86.h"

#include <glib.h>

enum {
    LARGEST_FUNCTION = 512 * 1024,
    /* Where sp and fp are taken to be when following code from its middle: far apart. */
    NOMINAL_SP_DEPTH = 1 << 24,
    NOMINAL_FP_DEPTH = 1 << 26,
};

enum {
    OP_JCC8 = 0x70,
    OP_RET_IMM = 0xc2,
    OP_RET = 0xc3,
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
    INDIRECT_JMP = 4,
};

typedef struct {
    Code function;
    unsigned word_size;
    FrameLayout *layouts; /* by offset; sp_depth is 0 where no path has led yet */
    GArray *pending;      /* offsets whose layout has changed */
    FrameLayout at_switch, at_return;
    bool in_switch_cases;
} Tracer;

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
    return x86_decode(code_after(tracer->function, offset), tracer->word_size, instruction);
}

/* A path that runs on past a call which never returns pops less than a true one. */
static void note_return(Tracer *tracer, FrameLayout layout)
{
    if (!layout.sp_varies &&
        (!tracer->at_return.sp_depth || layout.sp_depth < tracer->at_return.sp_depth))
        tracer->at_return = layout;
}

static void follow(Tracer *tracer, uint64_t offset)
{
    X86Instruction instruction;
    if (!decode_at(tracer, offset, &instruction))
        return;
    FrameLayout layout = tracer->layouts[offset];
    x86_apply(&layout, &instruction);
    uint64_t next = offset + instruction.length;
    switch (instruction.opcode) {
    case OP_RET:
    case OP_RET_IMM:
        note_return(tracer, layout);
        return;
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

bool x86_trace_frame(Code function, uint64_t pc, unsigned word_size, FrameLayout *layout)
{
    uint64_t offset = pc - function.address;
    function.size = MIN(function.size, (size_t)LARGEST_FUNCTION);
    if (offset >= function.size)
        return false;

    g_autofree FrameLayout *layouts = g_new0(FrameLayout, function.size);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    Tracer tracer = {
        .function = function, .word_size = word_size, .layouts = layouts, .pending = pending};
    follow_from(&tracer, 0,
                (FrameLayout){.sp_depth = (int32_t)word_size, .return_depth = (int32_t)word_size});
    if (!layout_at(&tracer, offset) && tracer.at_switch.sp_depth)
        follow_switch_cases(&tracer);
    const FrameLayout *found = layout_at(&tracer, offset);
    if (found)
        *layout = *found;
    return found != NULL;
}

bool x86_trace_return(Code code, uint64_t pc, unsigned word_size, FrameLayout *layout)
{
    int32_t word = (int32_t)word_size;
    g_autofree FrameLayout *layouts = g_new0(FrameLayout, code.size);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    Tracer tracer = {
        .function = code, .word_size = word_size, .layouts = layouts, .pending = pending};
    follow_from(
        &tracer, pc - code.address,
        (FrameLayout){NOMINAL_SP_DEPTH, NOMINAL_FP_DEPTH, X86_FP_NOT_RESTORED, word, false});
    FrameLayout end = tracer.at_return;
    bool is_from_fp = end.sp_depth > 2 * NOMINAL_SP_DEPTH;
    int32_t depth = (is_from_fp ? NOMINAL_FP_DEPTH : NOMINAL_SP_DEPTH) - end.sp_depth + word;
    *layout = (FrameLayout){
        .sp_depth = is_from_fp ? word : depth,
        .fp_depth = is_from_fp ? depth : 0,
        .saved_fp_depth = end.saved_fp_depth < X86_FP_NOT_RESTORED
                              ? -end.saved_fp_depth - end.sp_depth + word
                              : 0,
        .return_depth = word,
        .sp_varies = is_from_fp,
    };
    return end.sp_depth && depth >= word;
}

uint64_t x86_jump_target(Code code, unsigned word_size)
{
    X86Instruction instruction;
    if (!x86_decode(code, word_size, &instruction))
        return 0;
    switch (instruction.opcode) {
    case OP_JMP8:
    case OP_JMP32:
    case OP_JCC8 ... OP_JCC8 + 15:
    case OP_JCC32 ... OP_JCC32 + 15:
    case OP_LOOP ... OP_LOOP + 3:
        return code.address + instruction.length + (uint64_t)instruction.immediate;
    default:
        return 0;
    }
}
