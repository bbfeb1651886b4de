/*
 * libdw reads the call frame information, but this file walks the stack. libdw's own
 * walk cannot say whether it reached the root or which register it lacked, and silently
 * falls back on frame pointers.
 */
#include "unwind/unwind.h"

#include "runtimes/jvm/code_cache.h"
#include "symbols/plt.h"
#include "unwind/go_step.h"
#include "unwind/java_step.h"
#include "unwind/js_step.h"

enum {
    MAX_SCAN_ATTEMPTS = 32,
    MAX_SCAN_BYTES = 256 * 1024,
};

typedef struct {
    Stepper stepper;
    GArray *frames;
    unsigned scan_attempts;
} Walk;

static StackEnd walk_from(Walk *walk, Cursor cursor);

static bool could_have_called(const Walk *walk, Cursor *caller, const Cursor *cursor)
{
    uint64_t callee;
    if (!cursor_follows_call(&walk->stepper, caller, &callee) || !caller->rules ||
        !module_file(caller->rules->module))
        return false;
    Module *module = cursor->rules->module;
    /* Entry code continues by tail calls, so the target of its call proves nothing. */
    return !callee || caller->rules->is_root ||
           plt_holds(module_file(caller->rules->module), callee) ||
           (caller->rules->module == module &&
            (!cursor_layout(&walk->stepper, cursor) ||
             callee == module_function_code(module, cursor->rules->address).address));
}

static bool leads_to_root(Walk *walk, Cursor caller)
{
    unsigned frame_count = walk->frames->len;
    walk->scan_attempts++;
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
 * In a leaf function the return address is only in the link register, which /proc does not show for
 * a sleeping thread. The caller's frame is then lost, but its frame record leads to the rest.
 */
static bool scan_for_frame_record(Walk *walk, const Cursor *cursor)
{
    const Stepper *stepper = &walk->stepper;
    uint64_t first = cursor_sp(stepper, cursor), record[2];
    for (uint64_t at = first;
         at - first < MAX_SCAN_BYTES && walk->scan_attempts < MAX_SCAN_ATTEMPTS &&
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
    for (uint64_t cfa = first;
         cfa - first < MAX_SCAN_BYTES && walk->scan_attempts < MAX_SCAN_ATTEMPTS &&
         stack_copy_read(input->stack, cfa - 1, &byte, 1);
         cfa += (uint64_t)word) {
        Cursor caller = {.unwound_by = UNWOUND_BY_SCAN, .made_call = true};
        if (step_over(stepper, cursor, cfa, layout, &caller) != STACK_COMPLETE ||
            !could_have_called(walk, &caller, cursor))
            continue;
        if (!known) /* the function may have changed the frame pointer */
            caller.registers.known &= ~(UINT64_C(1) << input->arch->fp);
        if (leads_to_root(walk, caller))
            return true;
    }
    return false;
}

/* A stack grows down, but a signal handler may have a stack of its own, and Go has several. */
static bool makes_progress(const Walk *walk, const Cursor *cursor, const Cursor *caller)
{
    uint64_t inner = cursor_sp(&walk->stepper, cursor), outer = cursor_sp(&walk->stepper, caller);
    return outer > inner || caller->go.has_switched || !caller->made_call ||
           (outer == inner && !cursor->made_call);
}

/*
 * Whether makecontext(3) wrote this return address, which ends a coroutine's stack. Such an address
 * is the first instruction of a function, and follows no call.
 */
static bool is_coroutine_root(const Walk *walk, Cursor *cursor)
{
    FrameRules *rules = cursor->rules;
    if (!cursor->made_call || !rules || rules->is_signal_frame ||
        cursor->unwound_by != UNWOUND_BY_CFI)
        return false;
    if (!rules->checked_coroutine_root) {
        uint64_t callee, next = rules->address + 1;
        rules->is_coroutine_root = !cursor_follows_call(&walk->stepper, cursor, &callee) &&
                                   module_function_code(rules->module, next).address == next;
        rules->checked_coroutine_root = true;
    }
    return rules->is_coroutine_root;
}

/* Saves the frame's state, unless the frame was guessed: its arguments would then be unreliable. */
static void save_state(const Walk *walk, const Cursor *cursor, const Cursor *caller)
{
    GArray *states = walk->stepper.input->states;
    if (!states || states->len + 1 != walk->frames->len || states->len == MAX_FRAME_STATES ||
        unwind_method_is_guess(cursor->unwound_by))
        return;
    bool has_cfa = caller && !unwind_method_is_guess(caller->unwound_by);
    FrameState state = {cursor->registers, has_cfa ? cursor_sp(&walk->stepper, caller) : 0,
                        cursor->made_call};
    g_array_append_val(states, state);
}

/*
 * For a frame whose step failed with `end`. Returns true if `cursor` has moved, and the walk can go
 * on. A scan would pass over Java's frames, so the VM's own record comes first.
 */
static bool recover(Walk *walk, Cursor *cursor, StackEnd *end)
{
    const UnwindInput *input = walk->stepper.input;
    if (cursor->place && go_follow_chain(&walk->stepper, walk->frames, end))
        return false;
    if (*end == STACK_NEEDS_REGISTER && !input->may_scan)
        return false;
    if (*end != STACK_OUTSIDE_COPY && java_skip_native_frames(&walk->stepper, cursor, walk->frames))
        return true;
    bool may_scan = cursor->rules && module_file(cursor->rules->module) && !input->may_run_java &&
                    !js_has_cursor(&walk->stepper, cursor) &&
                    (*end == STACK_NO_UNWIND_INFO || *end == STACK_NEEDS_REGISTER);
    if (may_scan && scan_for_caller(walk, cursor))
        *end = STACK_COMPLETE;
    return false;
}

/* Appends the cursor's frame. Returns true if it has moved to the caller, and else sets `end`. */
static bool advance(Walk *walk, Cursor *cursor, StackEnd *end)
{
    const Jvm *jvm = walk->stepper.input->jvm;
    if (jvm && jvm_has_code(jvm, cursor->registers.pc))
        return (*end = java_step(&walk->stepper, cursor, walk->frames)) == STACK_COMPLETE;
    RawFrame frame = cursor_place(&walk->stepper, cursor);
    *end = STACK_CORRUPT;
    if (!cursor->executable && cursor->made_call)
        return false;
    bool is_in_v8 = js_has_cursor(&walk->stepper, cursor);
    bool at_coroutine_root = !is_in_v8 && is_coroutine_root(walk, cursor);
    frame.module_address += at_coroutine_root;
    frame.sp = cursor_sp(&walk->stepper, cursor);
    g_array_append_val(walk->frames, frame);
    *end = STACK_COMPLETE;
    if (at_coroutine_root || (cursor->rules && cursor->rules->is_root) || go_is_root(cursor) ||
        (go_prefers_chain(&walk->stepper, cursor) &&
         go_follow_chain(&walk->stepper, walk->frames, end)))
        return false;

    Cursor caller = {.go = cursor->go, .java_anchor = cursor->java_anchor};
    caller.go.has_switched = false;
    *end = is_in_v8 ? js_step(&walk->stepper, cursor, &caller, walk->frames)
                    : step(&walk->stepper, cursor, &caller);
    save_state(walk, cursor, *end == STACK_COMPLETE ? &caller : NULL);
    if (*end != STACK_COMPLETE)
        return recover(walk, cursor, end);
    *end = STACK_CORRUPT;
    if (!makes_progress(walk, cursor, &caller))
        return false;
    *cursor = caller;
    return true;
}

static StackEnd walk_from(Walk *walk, Cursor cursor)
{
    for (StackEnd end; walk->frames->len < MAX_STACK_DEPTH;)
        if (!advance(walk, &cursor, &end))
            return end;
    return STACK_TOO_DEEP;
}

StackEnd unwind_stack(RuleCache *cache, const UnwindInput *input, GArray *frames)
{
    g_array_set_size(frames, 0);
    if (input->states)
        g_array_set_size(input->states, 0);
    Walk walk = {.stepper = {cache, input}, .frames = frames};
    return walk_from(&walk, (Cursor){.registers = *input->registers,
                                     .unwound_by = UNWOUND_BY_REGISTERS,
                                     .java_anchor = input->java_anchor});
}

RawFrame unwind_go_frame(const Go *go, const GoPlace *place)
{
    bool is_stripped = module_is_stripped_go(go->program.module);
    return (RawFrame){.pc = place->pc,
                      .module = is_stripped ? NULL : go->program.module,
                      .module_address = place->address - (is_stripped ? 0 : go->program.bias),
                      .unwound_by = UNWOUND_BY_CFI,
                      .may_hold_lock = place->may_hold_lock,
                      .code = is_stripped ? place->code : NULL};
}
