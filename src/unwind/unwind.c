/*
 * libdw reads the call frame information, but the walk is ours: libdw's cannot say whether it
 * reached the root, or which register it lacked, and falls back on frame pointers in silence.
 */
#include "unwind/unwind.h"

#include "symbols/plt.h"
#include "unwind/step.h"

enum {
    MOST_SCAN_TRIALS = 32,
    LONGEST_SCAN = 256 * 1024,
};

typedef struct {
    Stepper stepper;
    GArray *frames;
    unsigned scan_trials;
} Walk;

static StackEnd walk_from(Walk *walk, Cursor cursor);

static bool could_have_called(const Walk *walk, Cursor *caller, const Cursor *cursor)
{
    uint64_t callee;
    if (!cursor_follows_call(&walk->stepper, caller, &callee) || !caller->rules ||
        !module_file(caller->rules->module))
        return false;
    Module *module = cursor->rules->module;
    /* Entry code goes on by tail calls. */
    return !callee || caller->rules->is_root ||
           plt_holds(module_file(caller->rules->module), callee) ||
           (caller->rules->module == module &&
            (!cursor_layout(&walk->stepper, cursor) ||
             callee == module_function_code(module, cursor->rules->address).address));
}

static bool leads_to_root(Walk *walk, Cursor caller)
{
    unsigned frame_count = walk->frames->len;
    walk->scan_trials++;
    if (walk_from(walk, caller) == STACK_COMPLETE)
        return true;
    g_array_set_size(walk->frames, frame_count);
    return false;
}

/* `record` is a saved frame pointer and a return address, which were found at `address`. */
static bool follow_frame_record(const Stepper *stepper, uint64_t address, const uint64_t *record,
                                Cursor *caller)
{
    const Arch *arch = stepper->input->arch;
    *caller = (Cursor){.registers.pc = record[1], .unwound_by = UNWOUND_BY_SCAN, .made_call = true};
    uint64_t callee;
    const FrameLayout *layout = record[0] > address && cursor_follows_call(stepper, caller, &callee)
                                    ? cursor_layout(stepper, caller)
                                    : NULL;
    if (!layout || !layout->fp_depth)
        return false;
    registers_set(&caller->registers, arch->fp, record[0]);
    registers_set(&caller->registers, arch->sp,
                  record[0] - (uint64_t)(layout->sp_depth - layout->fp_depth));
    return cursor_sp(stepper, caller) > address;
}

/*
 * A sleeper in a function that calls none has its return address only in the link register.
 * Its caller is lost then, but that one's frame record leads on.
 */
static bool scan_for_frame_record(Walk *walk, const Cursor *cursor)
{
    const Stepper *stepper = &walk->stepper;
    uint64_t first = cursor_sp(stepper, cursor), record[2];
    for (uint64_t at = first; at - first < LONGEST_SCAN && walk->scan_trials < MOST_SCAN_TRIALS &&
                              stack_copy_read(stepper->input->stack, at, record, sizeof record);
         at += sizeof *record) {
        Cursor caller;
        if (follow_frame_record(stepper, at, record, &caller) && leads_to_root(walk, caller))
            return true;
    }
    return false;
}

/* The last resort: the nearest word that could be the return address and leads to the root. */
static bool scan_for_caller(Walk *walk, const Cursor *cursor)
{
    const Stepper *stepper = &walk->stepper;
    const UnwindInput *input = stepper->input;
    int32_t word = (int32_t)input->arch->word_size;
    const FrameLayout *known = cursor_layout(stepper, cursor);
    FrameLayout layout = known ? *known : (FrameLayout){.sp_depth = word, .return_depth = word};
    if (!layout.return_depth)
        return scan_for_frame_record(walk, cursor);
    uint64_t first = cursor_sp(stepper, cursor) + (uint64_t)layout.sp_depth;
    uint8_t byte;
    for (uint64_t cfa = first; cfa - first < LONGEST_SCAN && walk->scan_trials < MOST_SCAN_TRIALS &&
                               stack_copy_read(input->stack, cfa - 1, &byte, 1);
         cfa += (uint64_t)word) {
        Cursor caller = {.unwound_by = UNWOUND_BY_SCAN, .made_call = true};
        if (step_over(stepper, cursor, cfa, layout, &caller) != STACK_COMPLETE ||
            !could_have_called(walk, &caller, cursor))
            continue;
        if (!known) /* there is no telling what it did with the frame pointer */
            caller.registers.known &= ~(UINT64_C(1) << input->arch->fp);
        if (leads_to_root(walk, caller))
            return true;
    }
    return false;
}

/* A stack grows down, except that a signal handler may have a stack of its own. */
static bool makes_progress(const Walk *walk, const Cursor *cursor, const Cursor *caller)
{
    uint64_t inner = cursor_sp(&walk->stepper, cursor), outer = cursor_sp(&walk->stepper, caller);
    return outer > inner || !caller->made_call || (outer == inner && !cursor->made_call);
}

/* makecontext has a coroutine return to the first instruction of a function, which no call does. */
static bool is_planted(const Walk *walk, Cursor *cursor)
{
    FrameRules *rules = cursor->rules;
    if (!cursor->made_call || !rules || rules->is_signal_frame ||
        cursor->unwound_by != UNWOUND_BY_CFI)
        return false;
    if (!rules->checked_planting) {
        uint64_t callee, next = rules->address + 1;
        rules->is_planted = !cursor_follows_call(&walk->stepper, cursor, &callee) &&
                            module_function_code(rules->module, next).address == next;
        rules->checked_planting = true;
    }
    return rules->is_planted;
}

/* Registers that come from a guess are not worth showing values from. */
static void keep_state(const Walk *walk, const Cursor *cursor, const Cursor *caller)
{
    GArray *states = walk->stepper.input->states;
    if (!states || states->len + 1 != walk->frames->len || states->len == MOST_FRAME_STATES ||
        unwind_method_is_guess(cursor->unwound_by))
        return;
    bool has_cfa = caller && !unwind_method_is_guess(caller->unwound_by);
    FrameState state = {cursor->registers, has_cfa ? cursor_sp(&walk->stepper, caller) : 0,
                        cursor->made_call};
    g_array_append_val(states, state);
}

static StackEnd walk_from(Walk *walk, Cursor cursor)
{
    while (walk->frames->len < DEEPEST_STACK) {
        RawFrame frame = cursor_place(&walk->stepper, &cursor);
        if (!cursor.executable && cursor.made_call)
            return STACK_CORRUPT;
        bool planted = is_planted(walk, &cursor);
        frame.module_address += planted;
        g_array_append_val(walk->frames, frame);
        if (planted || (cursor.rules && cursor.rules->is_root) ||
            (cursor.code && cursor.code->is_root))
            return STACK_COMPLETE;

        Cursor caller;
        StackEnd end = step(&walk->stepper, &cursor, &caller);
        keep_state(walk, &cursor, end == STACK_COMPLETE ? &caller : NULL);
        bool may_scan = cursor.rules && module_file(cursor.rules->module) &&
                        (end == STACK_NO_UNWIND_INFO ||
                         (end == STACK_NEEDS_REGISTER && walk->stepper.input->may_scan));
        if (may_scan && scan_for_caller(walk, &cursor))
            return STACK_COMPLETE;
        if (end != STACK_COMPLETE)
            return end;
        if (!makes_progress(walk, &cursor, &caller))
            return STACK_CORRUPT;
        cursor = caller;
    }
    return STACK_TOO_DEEP;
}

StackEnd unwind_stack(RuleCache *cache, const UnwindInput *input, GArray *frames)
{
    g_array_set_size(frames, 0);
    if (input->states)
        g_array_set_size(input->states, 0);
    Walk walk = {.stepper = {cache, input}, .frames = frames};
    return walk_from(&walk,
                     (Cursor){.registers = *input->registers, .unwound_by = UNWOUND_BY_REGISTERS});
}
