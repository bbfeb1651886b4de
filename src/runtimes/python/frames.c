#include "runtimes/python/frames.h"

#include "runtimes/python/code.h"
#include "runtimes/python/collector.h"
#include "runtimes/python/gil.h"
#include "runtimes/python/links.h"
#include "runtimes/python/running.h"
#include "runtimes/python/threads.h"

/* A program takes longer than this to free a function, and to compile and call another. */
#define MIN_COMPILE_NS (50 * NS_PER_US)

enum {
    MAX_FRAMES_WITH_ARGUMENTS = 64,
    MAX_WORK = 4 << 20,  /* some milliseconds; what a read has looked up is kept for the next */
    TYPE_BASIC_SIZE = 8, /* its offset from tp_name */
};

static bool add_frame(Python *python, PythonThread *thread, const Link *link, bool with_arguments)
{
    CodeObject *code = python_code_at(python, link->code);
    if (!code || code->is_hidden)
        return code != NULL;
    Position position = python_link_position(python, link);
    if (!position.is_valid)
        return false;
    uint64_t locals = link->address + python->layout.frame_locals;
    if (code->is_thread_start)
        thread->own_object = python_local(python, locals, 0);
    if (thread->frames->len < MAX_WAITING_DEPTH)
        thread->locals[thread->frames->len] = locals;
    ManagedFrame frame = {code->function, python_code_line(python, code, position.offset),
                          link->anchor};
    if (with_arguments && thread->frames->len < MAX_FRAMES_WITH_ARGUMENTS)
        python_code_read_arguments(python, link->code, locals, thread->frames->len,
                                   thread->arguments);
    g_array_append_val(thread->frames, frame);
    FramePlace place = {link->address, link->code, position.address - (uint64_t)position.offset};
    g_array_append_val(thread->places, place);
    return true;
}

static void forget_frames(PythonThread *thread)
{
    g_array_set_size(thread->frames, 0);
    g_array_set_size(thread->places, 0);
    g_array_set_size(thread->arguments, 0);
    thread->own_object = 0;
}

/* To 3.10 the version is only inferred, so the size of a frame object has to confirm it. */
static bool has_expected_size(const Python *python, const Link *link)
{
    const PythonLayout *layout = &python->layout;
    if (layout->minor >= 11 || python->has_read_frames)
        return true;
    uint64_t type = python_word(python, link->address + layout->object_type);
    return python_word(python, type + layout->type_name + TYPE_BASIC_SIZE) ==
           layout->frame_locals + sizeof type;
}

static bool add_frames(Python *python, PythonThread *thread, const GArray *links,
                       bool with_arguments)
{
    forget_frames(thread);
    python->work_left = MAX_WORK;
    python->read_count++;
    if (links->len > 0 && !has_expected_size(python, (const Link *)links->data))
        return false;
    for (unsigned i = 0; i < links->len; i++)
        if (python->work_left < 0 ||
            !add_frame(python, thread, &g_array_index(links, Link, i), with_arguments))
            return false;
    return true;
}

static bool read_still(Python *python, Task *task, bool with_arguments)
{
    PythonThread *thread = python_thread_of(task);
    g_autoptr(GArray) links = g_array_sized_new(false, false, sizeof(Link), 64);
    return (python_read_links(python, task, thread->plan, links) &&
            add_frames(python, thread, links, with_arguments)) ||
           (python_read_outer_links(python, task, links) &&
            add_frames(python, thread, links, with_arguments));
}

/* Code is named after the glimpse, and by then other code may have taken its place. */
static bool may_have_been_replaced(Python *python, const Glimpse *glimpse)
{
    if (clock_now() - glimpse->time < MIN_COMPILE_NS)
        return false;
    for (unsigned i = 0; i < glimpse->links->len; i++) {
        const CodeObject *code =
            python_code_at(python, g_array_index(glimpse->links, Link, i).code);
        if (!code || code->has_replaced_other)
            return true;
    }
    return false;
}

static bool add_running_frames(Python *python, Task *task, const Glimpse *glimpse)
{
    PythonThread *thread = python_thread_of(task);
    read_cache_begin(python->memory, process_live_tid(task->process), thread->plan);
    return glimpse && add_frames(python, thread, glimpse->links, false) &&
           !may_have_been_replaced(python, glimpse);
}

bool python_read_running_thread(Python *python, Task *task)
{
    return add_running_frames(python, task, python_steady_glimpse(python, task));
}

ManagedState python_read_frames(void *data, Task *task, ManagedRead how)
{
    Python *python = data;
    PythonThread *thread = python_thread_of(task);
    if (how == READ_BEFORE_SAMPLE) {
        python_prepare_for_sample(python, task);
        return MANAGED_UNREAD;
    }
    if (how == READ_AROUND_SAMPLE) {
        python_glimpse(python, task);
        return MANAGED_UNREAD;
    }
    bool is_read =
        how == READ_AFTER_SAMPLE
            ? add_running_frames(python, task, python_sampled_glimpse(python, task))
            : read_still(python, task, how == READ_STILL && python->host->wants_arguments);
    thread->has_run_on = how == READ_AFTER_SAMPLE;
    python_read_gil(python, task, how != READ_TO_WARM_UP);
    python_read_collector(python, thread);
    read_cache_make_plan(python->memory, thread->plan);
    if (!is_read)
        forget_frames(thread);
    python->has_read_frames |= thread->frames->len > 0;
    return !is_read ? MANAGED_TORN : thread->frames->len > 0 ? MANAGED_READ : MANAGED_NONE;
}
