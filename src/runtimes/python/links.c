#include "runtimes/python/links.h"

#include "runtimes/python/objects.h"
#include "runtimes/python/threads.h"

enum {
    /* A frame with this `owner` or a later one only marks where the evaluator was called. */
    FIRST_ENTRY_OWNER = 3,
};

static Link read_link(const Python *python, uint64_t frame)
{
    const PythonLayout *layout = &python->layout;
    return (Link){
        .address = frame,
        .code = python_word(python, frame + layout->frame_code) & ~(sizeof frame - 1),
        .anchor = NO_ANCHOR,
        .instruction = read_cache_uint(python->memory, frame + layout->frame_instruction,
                                       layout->minor >= 11 ? sizeof frame : sizeof(int32_t)),
    };
}

/* Gives an anchor to the last links, which one call of the evaluator is running. */
static void set_anchors(GArray *links, uint64_t anchor)
{
    for (unsigned i = links->len; i > 0 && g_array_index(links, Link, i - 1).anchor == NO_ANCHOR;
         i--)
        g_array_index(links, Link, i - 1).anchor = anchor;
}

/*
 * Whether the frame is the one that a call of the evaluator began with. In 3.11 a generator keeps
 * its mark while an exception is thrown through it, so its caller must agree.
 */
static bool is_entry(const Python *python, uint64_t frame, uint64_t previous, uint64_t outer_cframe)
{
    const PythonLayout *layout = &python->layout;
    uint64_t mark = read_cache_uint(python->memory, frame + layout->frame_entry_mark, 1);
    if (layout->minor >= 12)
        return mark >= FIRST_ENTRY_OWNER;
    return outer_cframe &&
           (layout->minor == 10 ||
            (mark && python_word(python, outer_cframe + layout->cframe_frame) == previous));
}

/*
 * Lists the frames from `frame` outwards. Returns false if they make no sense, as when a generator
 * has just dropped its caller. From 3.12 an entry frame is on the native stack, and runs no code.
 */
static bool list_links(const Python *python, uint64_t frame, uint64_t cframe, GArray *links)
{
    const PythonLayout *layout = &python->layout;
    g_array_set_size(links, 0);
    uint64_t previous;
    for (unsigned steps = 0; frame && steps < MAX_STACK_DEPTH; steps++, frame = previous) {
        if (!read_cache_get(python->memory, frame + layout->frame_previous, &previous,
                            sizeof previous) ||
            previous == frame)
            return false;
        uint64_t outer = cframe && layout->minor <= 11
                             ? python_word(python, cframe + layout->cframe_previous)
                             : 0;
        bool begins_call = is_entry(python, frame, previous, outer);
        if (!begins_call || layout->minor <= 11) {
            Link link = read_link(python, frame);
            g_array_append_val(links, link);
        }
        if (begins_call) {
            set_anchors(links, layout->minor >= 12 ? frame : cframe);
            cframe = outer;
        }
    }
    return frame || links->len == 0 || layout->minor <= 10 ||
           g_array_index(links, Link, links->len - 1).anchor != NO_ANCHOR;
}

static uint64_t innermost_cframe(const Python *python, const PythonThread *thread)
{
    return python->layout.thread_cframe && thread->state
               ? python_word(python, thread->state + python->layout.thread_cframe)
               : 0;
}

bool python_read_links(Python *python, Task *task, const GArray *plan, GArray *links)
{
    read_cache_begin(python->memory, process_live_tid(task->process), plan);
    uint64_t frame = python_find_thread_state(python, task);
    return list_links(python, frame, innermost_cframe(python, python_thread_of(task)), links);
}

bool python_read_outer_links(const Python *python, Task *task, GArray *links)
{
    const PythonLayout *layout = &python->layout;
    if (layout->thread_frame)
        return false;
    uint64_t cframe = python_word(python, innermost_cframe(python, python_thread_of(task)) +
                                              layout->cframe_previous);
    uint64_t frame = python_word(python, cframe + layout->cframe_frame);
    return frame && list_links(python, frame, cframe, links);
}

static uint64_t find_bytecode(const Python *python, const Link *link)
{
    const PythonLayout *layout = &python->layout;
    if (layout->minor <= 10)
        return python_word(python, link->code + layout->code_bytecode) + layout->bytes_data;
    uint64_t index =
        layout->frame_bytecode_index
            ? read_cache_uint(python->memory, link->address + layout->frame_bytecode_index, 4)
            : 0;
    if (index == 0)
        return link->code + layout->code_bytecode;
    /* The array of copies begins with its length. */
    uint64_t copies = python_word(python, link->code + layout->code_bytecode_copies);
    return python_word(python, copies + (index + 1) * sizeof copies);
}

Position python_link_position(const Python *python, const Link *link)
{
    uint64_t bytecode = find_bytecode(python, link);
    if (python->layout.minor <= 10) {
        int64_t offset = (int64_t)(int32_t)link->instruction * (python->layout.minor == 10 ? 2 : 1);
        return (Position){bytecode + (uint64_t)offset, offset, offset >= -2};
    }
    int64_t offset = (int64_t)(link->instruction - bytecode);
    return (Position){link->instruction, offset,
                      offset >= -2 && offset / 2 <= (int64_t)python_length(python, link->code)};
}
