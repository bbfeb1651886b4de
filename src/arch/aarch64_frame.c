/* Works out an AArch64 frame's layout by following the paths through the function's code. */
#include "arch/aarch64.h"

#include <glib.h>

enum {
    WORD = 8,
    MAX_INSTRUCTIONS = 128 * 1024,
    MAX_FRAME_SIZE = 1 << 28,
};

typedef struct {
    FrameLayout layout;
    bool reached;
} InstructionState;

static void grow_frame(FrameLayout *layout, int64_t bytes)
{
    int64_t depth = layout->sp_depth + bytes;
    if (depth < 0 || depth > MAX_FRAME_SIZE)
        layout->sp_varies = true;
    else
        layout->sp_depth = (int32_t)depth;
}

/*
 * Tracks where fp and lr are saved. The first store of either saves the caller's value, and a load
 * from the same slot restores it.
 */
static void track_saved_register(FrameLayout *layout, unsigned number, int64_t depth, bool is_load)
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

/* Applies a load or store relative to sp. Mode 1 is post-index, 3 pre-index, and 2 leaves sp. */
static void apply_load_or_store(FrameLayout *layout, uint32_t instruction)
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
        track_saved_register(layout, aarch64_field(instruction, 0, 5), depth, is_load);
        if (is_pair)
            track_saved_register(layout, aarch64_field(instruction, 10, 5), depth - WORD, is_load);
    }
    grow_frame(layout, mode % 2 ? -offset : 0);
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
        grow_frame(layout, -amount);
    } else if (destination == AARCH64_SP) {
        layout->sp_varies |= source != AARCH64_SP;
        grow_frame(layout, source == AARCH64_SP ? -amount : 0);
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
        /* add or sub with a register, `and` with a constant, or SVE's addvl and addpl. */
        layout->sp_varies |= destination == AARCH64_SP;
    } else if (source == AARCH64_SP) {
        apply_load_or_store(layout, instruction);
    }
}

static void enqueue(InstructionState *states, size_t count, GArray *pending, size_t index,
                    FrameLayout layout)
{
    if (index >= count || states[index].reached)
        return;
    states[index] = (InstructionState){layout, true};
    g_array_append_val(pending, index);
}

/*
 * Returns whether the instruction can fall through to the next. `jump` gets the distance to its
 * branch target in instructions, or 0 if it has none.
 */
static bool decode_branch(uint32_t instruction, int64_t *jump)
{
    bool is_branch = (instruction & 0xfc000000) == 0x14000000;
    *jump = 0;
    if (is_branch)
        *jump = aarch64_signed_field(instruction, 0, 26);
    else if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000)
        *jump = aarch64_signed_field(instruction, 5, 19); /* b.cond, cbz, cbnz */
    else if ((instruction & 0x7e000000) == 0x36000000)
        *jump = aarch64_signed_field(instruction, 5, 14);               /* tbz, tbnz */
    bool is_indirect_branch = (instruction & 0xfebf0000) == 0xd61f0000; /* br, ret */
    return !is_branch && !is_indirect_branch && instruction != 0;
}

static void follow(InstructionState *states, size_t count, GArray *pending, size_t index,
                   uint32_t instruction)
{
    FrameLayout after = states[index].layout;
    apply(&after, instruction);
    int64_t jump;
    if (decode_branch(instruction, &jump))
        enqueue(states, count, pending, index + 1, after);
    enqueue(states, count, pending, index + (size_t)jump, after);
}

uint64_t aarch64_jump_target(Bytes code)
{
    int64_t jump;
    decode_branch(aarch64_instruction(code, 0), &jump);
    return jump ? code.address + (uint64_t)jump * AARCH64_INSTRUCTION_SIZE : 0;
}

static bool is_call(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x94000000; /* bl */
}

/*
 * A call may never return, so the code after a call inherits the layout at the call only if no
 * other path reaches that code.
 */
bool aarch64_trace_frame(Bytes function, uint64_t pc, FrameLayout *layout)
{
    size_t count = MIN(function.size / AARCH64_INSTRUCTION_SIZE, (size_t)MAX_INSTRUCTIONS);
    size_t pc_index = (pc - function.address) / AARCH64_INSTRUCTION_SIZE;
    if (pc_index >= count)
        return false;
    g_autofree InstructionState *states = g_new0(InstructionState, count);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(size_t));
    enqueue(states, count, pending, 0, (FrameLayout){0});
    for (unsigned next = 0, next_call = 0; !states[pc_index].reached;) {
        if (next < pending->len) {
            size_t index = g_array_index(pending, size_t, next++);
            uint32_t instruction = aarch64_instruction(function, index);
            if (is_call(instruction))
                g_array_append_val(calls, index);
            else
                follow(states, count, pending, index, instruction);
        } else if (next_call < calls->len) {
            size_t index = g_array_index(calls, size_t, next_call++);
            enqueue(states, count, pending, index + 1, states[index].layout);
        } else {
            break;
        }
    }
    *layout = states[pc_index].layout;
    return states[pc_index].reached;
}
