#include "sampler/hits.h"

enum {
    /* A managed allocator's slow path is a few calls long. */
    DEEPEST_PASSING = 6,
};

static bool is_under_door(const Doors *doors, const GArray *frames)
{
    for (unsigned i = 1; i < frames->len && i <= (doors->mono ? DEEPEST_PASSING : 1); i++)
        if (doors_contain(doors, g_array_index(frames, RawFrame, i).pc))
            return true;
    return false;
}

/* realloc(NULL, size) calls malloc, or jumps to it. */
static bool is_passed_on(HitReader *reader, unsigned door, const Hit *hit, const GArray *frames,
                         uint64_t bytes)
{
    __auto_type last = reader->last;
    uint64_t caller = frames->len > 1 ? g_array_index(frames, RawFrame, 1).pc : 0;
    reader->last = (__typeof__(last)){door, hit->stack.address, caller, bytes};
    return is_under_door(reader->doors, frames) ||
           (door != last.door && reader->doors->list[door].request == ASKS_SIZE &&
            hit->stack.address == last.sp && caller == last.caller && bytes == last.bytes);
}

static const Location *class_of(HitReader *reader, uint64_t vtable)
{
    const Location *class = g_hash_table_lookup(reader->classes, GSIZE_TO_POINTER(vtable));
    if (!class) {
        g_autofree char *name =
            mono_class_name(reader->doors->mono, mono_word(reader->doors->mono, vtable));
        class = profile_add_label(reader->profile, name ? name : "?", ALLOCATED_CLASS);
        g_hash_table_insert(reader->classes, GSIZE_TO_POINTER(vtable), (void *)class);
    }
    return class;
}

StackEnd hit_reader_add(HitReader *reader, unsigned door, const Hit *hit, Watch *watch)
{
    Process *process = reader->task->process;
    const GArray *frames;
    Sample sample = {
        .thread_name = reader->task->name,
        .program = process_name(process),
        .stack_end =
            stacks_unwind_copy(reader->stacks, process, &hit->registers, &hit->stack, &frames),
    };
    uint64_t vtable, bytes = door_read_request(reader->doors, &reader->doors->list[door],
                                               process->arch, hit, &vtable);
    if (is_passed_on(reader, door, hit, frames, bytes))
        return sample.stack_end;
    sample.stack = locations_intern_stack(reader->locations, frames);
    if (vtable)
        sample.stack = profile_stack(reader->profile, class_of(reader, vtable), sample.stack);
    watch_add(watch, profile_sample(reader->profile, sample), (int64_t)bytes);
    return sample.stack_end;
}
