/* Works out a frame's layout by following the paths through the function's code. */
#include "arch/aarch64.h"

#include <glib.h>

enum {
    WORD = 8,
    MOST_INSTRUCTIONS = 128 * 1024,
    LARGEST_FRAME = 1 << 28,
};

typedef struct {
    FrameLayout layout;
    bool reached;
} Point;

static void grow(FrameLayout *layout, int64_t bytes)
{
    int64_t depth = layout->sp_depth + bytes;
    if (depth < 0 || depth > LARGEST_FRAME)
        layout->sp_varies = true;
    else
        layout->sp_depth = (int32_t)depth;
}

/* A store saves the caller's value, unless that is done, and a load from there brings it back. */
static void transfer(FrameLayout *layout, unsigned number, int64_t depth, bool is_load)
{
    int32_t *saved = number == AARCH64_FP   ? &layout->saved_fp_depth
                     : number == AARCH64_LR ? &layout->return_depth
                                            : NULL;
    if (number == AARCH64_FP && is_load)
        layout->fp_depth = 0;
    if (!saved || layout->sp_varies || depth <= 0)
        return;
    if (is_load ? *saved == depth : !*saved)
        *saved = is_load ? 0 : (int32_t)depth;
}

/* Loads and stores at sp. Mode 1 moves sp afterwards, 3 beforehand, and 2 leaves it. */
static void apply_transfer(FrameLayout *layout, uint32_t instruction)
{
    bool is_pair = (instruction & 0x3a000000) == 0x28000000;
    bool is_vector = aarch64_field(instruction, 26, 1), is_load = aarch64_field(instruction, 22, 1);
    unsigned size = aarch64_field(instruction, 30, 2), mode = 2;
    int64_t offset = (int64_t)aarch64_field(instruction, 10, 12) * WORD;
    if (is_pair) {
        mode = aarch64_field(instruction, 23, 2);
        offset = aarch64_signed_field(instruction, 15, 7) * (4 << (is_vector ? size : size / 2));
    } else if ((instruction & 0x3b200400) == 0x38000400) {
        mode = aarch64_field(instruction, 10, 2);
        offset = aarch64_signed_field(instruction, 12, 9);
    } else if ((instruction & 0x3b000000) != 0x39000000) {
        return;
    }
    int64_t depth = layout->sp_depth - (mode == 1 ? 0 : offset);
    if (!is_vector && size == (is_pair ? 2 : 3)) {
        transfer(layout, aarch64_field(instruction, 0, 5), depth, is_load);
        if (is_pair)
            transfer(layout, aarch64_field(instruction, 10, 5), depth - WORD, is_load);
    }
    grow(layout, mode % 2 ? -offset : 0);
}

/* destination = source + amount */
static void apply_addition(FrameLayout *layout, unsigned destination, unsigned source,
                           int64_t amount)
{
    if (destination == AARCH64_FP) {
        bool in_frame = source == AARCH64_SP && !layout->sp_varies && layout->sp_depth > amount;
        layout->fp_depth = in_frame ? (int32_t)(layout->sp_depth - amount) : 0;
    } else if (destination == AARCH64_SP && source == AARCH64_FP && layout->fp_depth) {
        layout->sp_depth = layout->fp_depth;
        layout->sp_varies = false;
        grow(layout, -amount);
    } else if (destination == AARCH64_SP) {
        layout->sp_varies |= source != AARCH64_SP;
        grow(layout, source == AARCH64_SP ? -amount : 0);
    }
}

static void apply(FrameLayout *layout, uint32_t instruction)
{
    unsigned destination = aarch64_field(instruction, 0, 5),
             source = aarch64_field(instruction, 5, 5);
    if ((instruction & 0xbf800000) == 0x91000000) { /* add or sub, with a constant */
        int64_t amount = aarch64_field(instruction, 10, 12)
                         << (12 * aarch64_field(instruction, 22, 1));
        apply_addition(layout, destination, source,
                       aarch64_field(instruction, 30, 1) ? -amount : amount);
    } else if ((instruction & 0xbfe00000) == 0x8b200000 ||
               (instruction & 0xff800000) == 0x92000000 ||
               (instruction & 0xffa0f000) == 0x04205000) {
        /* The same with a register, `and`, or SVE's addvl and addpl. */
        layout->sp_varies |= destination == AARCH64_SP;
    } else if (source == AARCH64_SP) {
        apply_transfer(layout, instruction);
    }
}

static void reach(Point *points, size_t count, GArray *pending, size_t index, FrameLayout layout)
{
    if (index >= count || points[index].reached)
        return;
    points[index] = (Point){layout, true};
    g_array_append_val(pending, index);
}

/* Returns whether it can go on to the next instruction. `jump` is 0 unless it can jump. */
static bool read_flow(uint32_t instruction, int64_t *jump)
{
    bool is_branch = (instruction & 0xfc000000) == 0x14000000;
    *jump = 0;
    if (is_branch)
        *jump = aarch64_signed_field(instruction, 0, 26);
    else if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000)
        *jump = aarch64_signed_field(instruction, 5, 19); /* b.cond, cbz, cbnz */
    else if ((instruction & 0x7e000000) == 0x36000000)
        *jump = aarch64_signed_field(instruction, 5, 14);   /* tbz, tbnz */
    bool leaves = (instruction & 0xfebf0000) == 0xd61f0000; /* br, ret */
    return !is_branch && !leaves && instruction != 0;
}

static void follow(Point *points, size_t count, GArray *pending, size_t index, uint32_t instruction)
{
    FrameLayout after = points[index].layout;
    apply(&after, instruction);
    int64_t jump;
    if (read_flow(instruction, &jump))
        reach(points, count, pending, index + 1, after);
    reach(points, count, pending, index + (size_t)jump, after);
}

uint64_t aarch64_jump_target(Code code)
{
    int64_t jump;
    read_flow(aarch64_instruction(code, 0), &jump);
    return jump ? code.address + (uint64_t)jump * AARCH64_INSTRUCTION_SIZE : 0;
}

static bool is_call(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x94000000; /* bl */
}

/* A call may never return, so what follows one is taken from it only if no jump leads there. */
bool aarch64_trace_frame(Code function, uint64_t pc, FrameLayout *layout)
{
    size_t count = MIN(function.size / AARCH64_INSTRUCTION_SIZE, (size_t)MOST_INSTRUCTIONS);
    size_t wanted = (pc - function.address) / AARCH64_INSTRUCTION_SIZE;
    if (wanted >= count)
        return false;
    g_autofree Point *points = g_new0(Point, count);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(size_t));
    reach(points, count, pending, 0, (FrameLayout){0});
    for (unsigned next = 0, next_call = 0; !points[wanted].reached;) {
        if (next < pending->len) {
            size_t index = g_array_index(pending, size_t, next++);
            uint32_t instruction = aarch64_instruction(function, index);
            if (is_call(instruction))
                g_array_append_val(calls, index);
            else
                follow(points, count, pending, index, instruction);
        } else if (next_call < calls->len) {
            size_t index = g_array_index(calls, size_t, next_call++);
            reach(points, count, pending, index + 1, points[index].layout);
        } else {
            break;
        }
    }
    *layout = points[wanted].layout;
    return points[wanted].reached;
}
