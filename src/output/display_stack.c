#include "output/display_stack.h"

#include "analysis/frame_filter.h"

struct DisplayStacks {
    GHashTable *all;
    GHashTable *by_sample[2]; /* without kernel frames, and with them */
};

bool frames_read_alike(const Frame *a, const Frame *b)
{
    /* The runtime's frames are printed with no line. */
    return a->function == b->function &&
           unwind_method_is_guess(a->location->unwound_by) ==
               unwind_method_is_guess(b->location->unwound_by) &&
           (frame_is_runtime(a) ||
            (a->file == b->file && a->line == b->line && a->inlined == b->inlined &&
             a->location->is_approximate == b->location->is_approximate));
}

static guint display_stack_hash(const void *key)
{
    const DisplayStack *display_stack = key;
    return g_direct_hash(display_stack->caller) * 31 +
           (display_stack->frame ? g_direct_hash(display_stack->frame->function) : 0);
}

static gboolean display_stack_equal(const void *left, const void *right)
{
    const DisplayStack *a = left, *b = right;
    return a->caller == b->caller &&
           (a->caller ? frames_read_alike(a->frame, b->frame) : a->end == b->end);
}

DisplayStacks *display_stacks_new(void)
{
    DisplayStacks *display_stacks = g_new(DisplayStacks, 1);
    display_stacks->all =
        g_hash_table_new_full(display_stack_hash, display_stack_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(display_stacks->by_sample); i++)
        display_stacks->by_sample[i] = g_hash_table_new(NULL, NULL);
    return display_stacks;
}

void display_stacks_free(DisplayStacks *display_stacks)
{
    g_hash_table_unref(display_stacks->all);
    for (size_t i = 0; i < G_N_ELEMENTS(display_stacks->by_sample); i++)
        g_hash_table_unref(display_stacks->by_sample[i]);
    g_free(display_stacks);
}

static DisplayStack *intern(DisplayStacks *display_stacks, DisplayStack key)
{
    DisplayStack *display_stack = g_hash_table_lookup(display_stacks->all, &key);
    if (!display_stack) {
        display_stack = g_memdup2(&key, sizeof key);
        g_hash_table_add(display_stacks->all, display_stack);
    }
    return display_stack;
}

DisplayStack *display_stacks_get(DisplayStacks *display_stacks, const Sample *sample,
                                 bool with_kernel)
{
    DisplayStack *display_stack =
        g_hash_table_lookup(display_stacks->by_sample[with_kernel], sample);
    if (display_stack)
        return display_stack;
    g_autoptr(GPtrArray) frames =
        with_kernel ? filtered_frames_with_kernel(sample) : filtered_frames(sample);
    display_stack = intern(display_stacks, (DisplayStack){.end = sample->stack_end});
    for (unsigned i = frames->len; i > 0; i--)
        display_stack = intern(display_stacks, (DisplayStack){.frame = frames->pdata[i - 1],
                                                              .caller = display_stack,
                                                              .end = display_stack->end,
                                                              .length = display_stack->length + 1});
    g_hash_table_insert(display_stacks->by_sample[with_kernel], (void *)sample, display_stack);
    return display_stack;
}

const Frame *display_stack_key_frame(const DisplayStack *display_stack)
{
    for (const DisplayStack *own = display_stack; own->frame; own = own->caller)
        if (own->frame->function->has_symbol && !frame_is_runtime(own->frame) &&
            !g_str_has_prefix(own->frame->function->name, "System."))
            return own->frame;
    return display_stack->frame;
}
