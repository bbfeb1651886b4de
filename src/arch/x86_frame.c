/* Works out an x86 frame's layout by following every path through the function's code. */
#include "arch/x86.h"

#include <glib.h>

enum {
    MAX_FUNCTION_SIZE = 512 * 1024,
    /*
     * The depths that sp and fp start with when code is followed from its middle. They are far
     * apart, so the depth at the return shows which of the two the final sp derives from.
     */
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
    Bytes function;
    unsigned word_size;
    FrameLayout *layouts; /* by offset; sp_depth is 0 where no path has led yet */
    GArray *pending;      /* offsets whose layout has changed */
    FrameLayout at_switch, at_return;
    bool in_switch_cases;
} Analysis;

/*
 * Queues `offset` to be followed with `layout`. If two paths disagree about sp, sp_varies is set
 * and the offset is queued again. That happens at most once for each offset, so the analysis ends.
 */
static void enqueue(Analysis *analysis, uint64_t offset, FrameLayout layout)
{
    if (offset >= analysis->function.size)
        return;
    FrameLayout *known = &analysis->layouts[offset];
    if (known->sp_depth) {
        bool agrees = !layout.sp_varies && layout.sp_depth == known->sp_depth;
        if (agrees || known->sp_varies || analysis->in_switch_cases)
            return;
        known->sp_depth = MIN(known->sp_depth, layout.sp_depth);
        known->sp_varies = true;
    } else {
        *known = layout;
    }
    g_array_append_val(analysis->pending, offset);
}

static bool decode_at(const Analysis *analysis, uint64_t offset, X86Instruction *instruction)
{
    return x86_decode(bytes_after(analysis->function, offset), analysis->word_size, instruction);
}

/* Keeps the shallowest return: a false path, past a noreturn call, pops less than a true one. */
static void note_return(Analysis *analysis, FrameLayout layout)
{
    if (!layout.sp_varies &&
        (!analysis->at_return.sp_depth || layout.sp_depth < analysis->at_return.sp_depth))
        analysis->at_return = layout;
}

static void follow(Analysis *analysis, uint64_t offset)
{
    X86Instruction instruction;
    if (!decode_at(analysis, offset, &instruction))
        return;
    FrameLayout layout = analysis->layouts[offset];
    x86_apply(&layout, &instruction);
    uint64_t next = offset + instruction.length;
    switch (instruction.opcode) {
    case OP_RET:
    case OP_RET_IMM:
        note_return(analysis, layout);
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
        enqueue(analysis, next + (uint64_t)instruction.immediate, layout);
        break;
    case OP_INDIRECT:
        if ((instruction.reg & 7) != INDIRECT_JMP)
            break;
        /* The indirect jump with the deepest frame is a switch; the others are tail calls. */
        if (layout.sp_depth > analysis->at_switch.sp_depth)
            analysis->at_switch = layout;
        return;
    default:
        break;
    }
    enqueue(analysis, next, layout);
}

static void follow_from(Analysis *analysis, uint64_t offset, FrameLayout layout)
{
    enqueue(analysis, offset, layout);
    while (analysis->pending->len > 0) {
        uint64_t next = g_array_index(analysis->pending, uint64_t, analysis->pending->len - 1);
        g_array_set_size(analysis->pending, analysis->pending->len - 1);
        follow(analysis, next);
    }
}

/* Jump tables are not read: code that no path reached is assumed to be the cases of a switch. */
static void follow_switch_cases(Analysis *analysis)
{
    analysis->in_switch_cases = true;
    X86Instruction instruction;
    for (uint64_t offset = 0; decode_at(analysis, offset, &instruction);
         offset += instruction.length)
        follow_from(analysis, offset, analysis->at_switch);
}

/* The layout before the instruction that contains `offset`, or NULL if no path leads there. */
static const FrameLayout *layout_at(const Analysis *analysis, uint64_t offset)
{
    uint64_t start = offset;
    while (start > 0 && !analysis->layouts[start].sp_depth)
        start--;
    X86Instruction instruction;
    bool covers = decode_at(analysis, start, &instruction) && start + instruction.length > offset;
    return covers ? &analysis->layouts[start] : NULL;
}

bool x86_trace_frame(Bytes function, uint64_t pc, unsigned word_size, FrameLayout *layout)
{
    uint64_t offset = pc - function.address;
    function.size = MIN(function.size, (size_t)MAX_FUNCTION_SIZE);
    if (offset >= function.size)
        return false;

    g_autofree FrameLayout *layouts = g_new0(FrameLayout, function.size);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    Analysis analysis = {
        .function = function, .word_size = word_size, .layouts = layouts, .pending = pending};
    follow_from(&analysis, 0,
                (FrameLayout){.sp_depth = (int32_t)word_size, .return_depth = (int32_t)word_size});
    if (!layout_at(&analysis, offset) && analysis.at_switch.sp_depth)
        follow_switch_cases(&analysis);
    const FrameLayout *found = layout_at(&analysis, offset);
    if (found)
        *layout = *found;
    return found != NULL;
}

bool x86_trace_return(Bytes code, uint64_t pc, unsigned word_size, FrameLayout *layout)
{
    int32_t word = (int32_t)word_size;
    g_autofree FrameLayout *layouts = g_new0(FrameLayout, code.size);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    Analysis analysis = {
        .function = code, .word_size = word_size, .layouts = layouts, .pending = pending};
    follow_from(
        &analysis, pc - code.address,
        (FrameLayout){NOMINAL_SP_DEPTH, NOMINAL_FP_DEPTH, X86_FP_NOT_RESTORED, word, false});
    FrameLayout end = analysis.at_return;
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

uint64_t x86_jump_target(Bytes code, unsigned word_size)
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
