#include "probes/alloc_events.h"

enum {
    /* A managed allocator's slow path reaches the native one within this many calls. */
    MAX_NESTED_CALL_DEPTH = 6,
};

static bool is_inside_alloc_function(const AllocFunctions *functions, const GArray *frames)
{
    for (unsigned i = 1; i < frames->len && i <= (functions->mono ? MAX_NESTED_CALL_DEPTH : 1); i++)
        if (alloc_functions_contain(functions, g_array_index(frames, RawFrame, i).pc))
            return true;
    return false;
}

/*
 * Whether another alloc function made this call, which is then counted already. For example,
 * realloc(NULL, size) calls malloc, or jumps to it, which leaves the same sp, caller and size.
 */
static bool is_nested_call(AllocEventReader *reader, unsigned function,
                           const BreakpointSample *event, const GArray *frames, uint64_t bytes)
{
    __auto_type last = reader->last;
    uint64_t caller = frames->len > 1 ? g_array_index(frames, RawFrame, 1).pc : 0;
    reader->last = (__typeof__(last)){function, event->stack.address, caller, bytes};
    return is_inside_alloc_function(reader->functions, frames) ||
           (function != last.function &&
            reader->functions->list[function].signature == TAKES_SIZE &&
            event->stack.address == last.sp && caller == last.caller && bytes == last.bytes);
}

static const Location *class_of(AllocEventReader *reader, uint64_t vtable)
{
    const Location *class = g_hash_table_lookup(reader->classes, GSIZE_TO_POINTER(vtable));
    if (!class) {
        g_autofree char *name =
            mono_class_name(reader->functions->mono, mono_word(reader->functions->mono, vtable));
        class = profile_add_label(reader->profile, name ? name : "?", ALLOCATED_CLASS);
        g_hash_table_insert(reader->classes, GSIZE_TO_POINTER(vtable), (void *)class);
    }
    return class;
}

StackEnd alloc_event_reader_add(AllocEventReader *reader, unsigned function, double scale,
                                const BreakpointSample *event, SampleWindow *window)
{
    Process *process = reader->task->process;
    const GArray *frames;
    Sample sample = {
        .thread_name = reader->task->name,
        .program = process_name(process),
        .stack_end = unwinder_unwind_late(reader->unwinder, reader->task, &event->registers,
                                          &event->stack, &frames),
    };
    uint64_t vtable,
        bytes = alloc_function_read_size(reader->functions, &reader->functions->list[function],
                                         process->arch, event, &vtable);
    if (is_nested_call(reader, function, event, frames, bytes))
        return sample.stack_end;
    sample.stack = locations_intern_stack(reader->locations, frames);
    if (vtable)
        sample.stack = profile_stack(reader->profile, class_of(reader, vtable), sample.stack);
    sample_window_add(window, profile_sample(reader->profile, sample), (int64_t)bytes, scale);
    return sample.stack_end;
}
