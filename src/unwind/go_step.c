#include "unwind/go_step.h"

#define WORD sizeof(uint64_t)

enum {
    /* asmcgocall saves the goroutine and its stack's depth within this many words of its sp. */
    SAVED_WORDS = 8,
    /* Where cgocallback saves the g0.sched.sp of the call before it. On x86-64 that is at sp. */
    AARCH64_SAVED_SP_OFFSET = 16,
    MIN_CUT_CHAIN = 64, /* the kernel stops at kernel.perf_event_max_stack, by default 127 */
};

bool go_is_root(const Cursor *cursor)
{
    return cursor->place && (cursor->place->role == GO_ROOT ||
                             (cursor->place->role == GO_GROWS_STACK && cursor->go.is_detached));
}

/* What the thread's m held at the moment of the stack, or around it; NULL if that is not known. */
static const GoThreadRead *thread_read(const Stepper *stepper)
{
    GoThread *thread = stepper->input->go_thread;
    if (!thread)
        return NULL;
    thread->is_wanted |= !thread->is_still;
    return thread->now.goroutine &&
                   (thread->is_still || thread->before.goroutine == thread->now.goroutine)
               ? &thread->now
               : NULL;
}

/* Finds the caller of the frame that has `registers`, in place of the cursor's own. */
static StackEnd step_from(const Stepper *stepper, const Cursor *cursor, const Registers *registers,
                          Cursor *caller)
{
    const UnwindInput *input = stepper->input;
    const GoPlace *place = cursor->place;
    caller->made_call = go_caller_made_call(place);
    caller->unwound_by = UNWOUND_BY_CFI;
    caller->go.is_detached |= place->role == GO_DETACHES;
    if (!caller->go.is_unproved)
        return go_find_caller(input->arch, place, input->stack, registers, &caller->registers);
    Registers earlier;
    const GoThread *thread = input->go_thread;
    caller->unwound_by = cursor->go.is_unproved ? UNWOUND_BY_CFI : UNWOUND_BY_SCAN;
    return go_find_caller(input->arch, place, &thread->before.stack, registers, &earlier) ==
                       STACK_COMPLETE &&
                   go_find_caller(input->arch, place, &thread->now.stack, registers,
                                  &caller->registers) == STACK_COMPLETE &&
                   earlier.pc == caller->registers.pc
               ? STACK_COMPLETE
               : STACK_SWITCHED;
}

/* The function's frame is on both stacks, and its return address is on the other, at `sp`. */
static StackEnd step_on_other_stack(const Stepper *stepper, const Cursor *cursor, uint64_t sp,
                                    Cursor *caller)
{
    Registers registers = {0};
    registers_set(&registers, stepper->input->arch->sp, sp);
    caller->go.has_switched = true;
    return step_from(stepper, cursor, &registers, caller);
}

static StackEnd resume_at(Registers registers, Cursor *caller)
{
    caller->registers = registers;
    caller->made_call = true;
    caller->unwound_by = UNWOUND_BY_CFI;
    caller->go.has_switched = true;
    return STACK_COMPLETE;
}

static StackEnd step_from_c_call(const Stepper *stepper, const Cursor *cursor,
                                 const GoThreadRead *read, Cursor *caller)
{
    const UnwindInput *input = stepper->input;
    uint64_t words[SAVED_WORDS + 2] = {0};
    if (!stack_copy_read(input->stack, cursor_sp(stepper, cursor), words + 1, SAVED_WORDS * WORD))
        return STACK_OUTSIDE_COPY;
    for (unsigned i = 1; i <= SAVED_WORDS; i++) {
        uint64_t sp = read->g.stack.end - words[input->arch->link_register ? i + 1 : i - 1];
        if (words[i] == read->goroutine && go_g_stack_has(&read->g, sp)) {
            caller->go.is_unproved = !input->go_thread->is_proved;
            return step_on_other_stack(stepper, cursor, sp, caller);
        }
    }
    return STACK_SWITCHED;
}

static bool have_same_bytes(const StackCopy *a, const StackCopy *b)
{
    return a->address == b->address && a->size == b->size &&
           bytes_match(bytes_of(a->bytes, a->size), 0, b->bytes, b->size);
}

/* Without the frames in C, the goroutine's own stack still leads to the Go code that called C. */
static StackEnd step_from_callback(const Stepper *stepper, const Cursor *cursor, Cursor *caller)
{
    const UnwindInput *input = stepper->input;
    const GoThreadRead *read = thread_read(stepper);
    if (read && !go_g_stack_has(&read->g, cursor_sp(stepper, cursor)))
        return step_from(stepper, cursor, &cursor->registers, caller);
    const GoThread *thread = input->go_thread;
    if (!read || !read->system_sp ||
        !(thread->is_still ||
          (thread->before.cgo_calls == read->cgo_calls &&
           have_same_bytes(&thread->before.system_stack, &read->system_stack)))) {
        StackEnd end = step_from(stepper, cursor, &cursor->registers, caller);
        caller->unwound_by = UNWOUND_BY_SCAN;
        return end;
    }
    uint64_t sp = cursor->go.system_sp ? cursor->go.system_sp : read->system_sp;
    if (!stack_copy_read(input->stack,
                         sp + (input->arch->link_register ? AARCH64_SAVED_SP_OFFSET : 0),
                         &caller->go.system_sp, WORD))
        return STACK_OUTSIDE_COPY;
    caller->go.is_unproved = false;
    return step_on_other_stack(stepper, cursor, sp, caller);
}

/* A growth that goes on just after the sample is very likely the one that was sampled. */
static bool knows_goroutine(const GoThread *thread, GoRole role)
{
    return thread && (thread->is_proved || (role == GO_GROWS_STACK && thread->is_growing));
}

static StackEnd step_to_goroutine(const Stepper *stepper, const Cursor *cursor, Cursor *caller)
{
    const Arch *arch = stepper->input->arch;
    GoRole role = cursor->place->role;
    const GoThreadRead *read = thread_read(stepper);
    const GoThread *thread = stepper->input->go_thread;
    if (role == GO_CALLS_VDSO && thread && thread->is_still && thread->now.vdso_sp) {
        Registers registers = {.pc = thread->now.vdso_pc};
        registers_set(&registers, arch->sp, thread->now.vdso_sp);
        return resume_at(registers, caller);
    }
    if (!read)
        return STACK_SWITCHED;
    if (go_g_stack_has(&read->g, cursor_sp(stepper, cursor)) &&
        role != GO_CALLS_VDSO) /* not yet, or no longer */
        return step_from(stepper, cursor, &cursor->registers, caller);
    if (role == GO_CALLS_C)
        return step_from_c_call(stepper, cursor, read, caller);
    if (role == GO_CALLS_VDSO || !knows_goroutine(thread, role) ||
        !go_g_stack_has(&read->g, read->g.sp))
        return STACK_SWITCHED;
    if (role == GO_CALLS_RUNTIME)
        return step_on_other_stack(stepper, cursor, read->g.sp, caller);
    resume_at(go_g_registers(arch, &read->g), caller);
    caller->unwound_by = thread->is_proved ? UNWOUND_BY_CFI : UNWOUND_BY_SCAN;
    return STACK_COMPLETE;
}

StackEnd go_step(const Stepper *stepper, const Cursor *cursor, Cursor *caller)
{
    if (go_role_switches_stacks(cursor->place->role))
        return step_to_goroutine(stepper, cursor, caller);
    return cursor->place->role == GO_CALLED_BY_C
               ? step_from_callback(stepper, cursor, caller)
               : step_from(stepper, cursor, &cursor->registers, caller);
}

bool go_prefers_chain(const Stepper *stepper, const Cursor *cursor)
{
    /* Older versions keep the chain across a growth, but without the function that asked for it. */
    if (cursor->place && cursor->place->role == GO_GROWS_STACK)
        return false;
    return cursor->place && go_role_switches_stacks(cursor->place->role) &&
           !knows_goroutine(stepper->input->go_thread, cursor->place->role);
}

/* The chain skips the caller of a function that has no frame, so not every frame is in it. */
static size_t count_followed(const StackCopy *stack, const GArray *frames)
{
    size_t count = 1;
    for (unsigned i = 1; i < frames->len && count < stack->chain_length; i++)
        count += stack->chain[count] == g_array_index(frames, RawFrame, i).pc;
    return count;
}

bool go_follow_chain(const Stepper *stepper, GArray *frames, StackEnd *end)
{
    const StackCopy *stack = stepper->input->stack;
    Go *go = stepper->input->go;
    unsigned known = frames->len;
    const GoPlace *place =
        go_place_at(go, g_array_index(frames, RawFrame, known - 1).pc, known > 1);
    size_t next = count_followed(stack, frames);
    for (; place && place->role != GO_ROOT && next < stack->chain_length &&
           frames->len < MAX_STACK_DEPTH;
         next++) {
        bool skips_caller = place->frame_size <= 0;
        place = go_place_at(go, stack->chain[next], go_caller_made_call(place));
        if (!place)
            break;
        RawFrame frame = unwind_go_frame(go, place);
        frame.unwound_by = skips_caller ? UNWOUND_BY_FRAME_POINTER : UNWOUND_BY_KERNEL;
        g_array_append_val(frames, frame);
    }
    if (place && frames->len > known &&
        (place->role == GO_ROOT || stack->chain_length >= MIN_CUT_CHAIN)) {
        *end = place->role == GO_ROOT ? STACK_COMPLETE : STACK_OUTSIDE_COPY;
        return true;
    }
    g_array_set_size(frames, known);
    return false;
}
