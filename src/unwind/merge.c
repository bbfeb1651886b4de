#include "unwind/merge.h"

/* Frames and their arguments, which are taken in order. */
typedef struct {
    unsigned taken, arguments_taken;
    const GArray *arguments; /* may be NULL */
} Source;

static void take(Source *source, RawFrame frame, GArray *frames, GArray *arguments)
{
    for (; arguments && source->arguments && source->arguments_taken < source->arguments->len;
         source->arguments_taken++) {
        Argument argument = g_array_index(source->arguments, Argument, source->arguments_taken);
        if (argument.depth != source->taken)
            break;
        /* Arguments are interned by their bytes, which have no padding. */
        argument.depth = frames->len;
        g_array_append_val(arguments, argument);
    }
    g_array_append_val(frames, frame);
    source->taken++;
}

/* A frame reaches up to its caller's sp, unless the caller is on another stack. */
static bool holds(const GArray *native, unsigned index, uint64_t address)
{
    const RawFrame *frame = &g_array_index(native, RawFrame, index);
    return index + 1 < native->len && !frame->is_signal_frame && address < frame[1].sp &&
           (address >= frame->sp || index == 0);
}

StackEnd merge_managed_frames(GArray *frames, ManagedStack managed, GArray *arguments)
{
    if (!managed.frames || managed.frames->len == 0)
        return managed.end;
    g_autoptr(GArray) native = g_array_copy(frames);
    g_autoptr(GArray) native_arguments = arguments ? g_array_copy(arguments) : NULL;
    g_array_set_size(frames, 0);
    if (arguments)
        g_array_set_size(arguments, 0);
    Source inner = {.arguments = managed.arguments}, outer = {.arguments = native_arguments};
    while (inner.taken < managed.frames->len || outer.taken < native->len) {
        if (frames->len == MAX_STACK_DEPTH)
            return STACK_TOO_DEEP;
        const ManagedFrame *next = inner.taken < managed.frames->len
                                       ? &g_array_index(managed.frames, ManagedFrame, inner.taken)
                                       : NULL;
        if (next && (outer.taken == native->len || holds(native, outer.taken, next->anchor)))
            take(&inner,
                 (RawFrame){.module_address = next->line,
                            .unwound_by = UNWOUND_BY_RUNTIME,
                            .code = next->code},
                 frames, arguments);
        else
            take(&outer, g_array_index(native, RawFrame, outer.taken), frames, arguments);
    }
    return managed.end;
}
