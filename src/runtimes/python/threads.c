#include "runtimes/python/threads.h"

#include "runtimes/python/objects.h"

enum {
    MAX_THREAD_STATES = 1 << 17,
    MAX_INTERPRETERS = 1024,
    MAX_THREAD_NAME_LENGTH = 64,
    /* Of the kernel's ID in a pthread_t, for a C library that does not say. */
    GLIBC_X86_TID = 720,
    GLIBC_AARCH64_TID = 208,
    MUSL_X86_TID = 48,
    MUSL_AARCH64_TID = 32,
};

#define NAME_LIFETIME_NS NS_PER_SECOND
#define LISTING_LIFETIME_NS NS_PER_MS /* for a thread that may move between interpreters */

static void python_thread_free(void *data)
{
    PythonThread *thread = data;
    g_array_unref(thread->plan);
    g_array_unref(thread->glimpse_plan);
    for (size_t i = 0; i < KEPT_GLIMPSES; i++)
        g_clear_pointer(&thread->glimpses[i].links, g_array_unref);
    g_array_unref(thread->frames);
    g_array_unref(thread->places);
    g_array_unref(thread->arguments);
    g_free(thread);
}

PythonThread *python_thread_of(Task *task)
{
    /* A Go program may load Python late, and its tasks then have Go's data. */
    if (task->managed.data && task->managed.free_data != python_thread_free)
        managed_frames_clear(&task->managed);
    if (!task->managed.data) {
        PythonThread thread = {
            .plan = g_array_new(false, false, sizeof(struct iovec)),
            .glimpse_plan = g_array_new(false, false, sizeof(struct iovec)),
            .frames = g_array_new(false, false, sizeof(ManagedFrame)),
            .places = g_array_new(false, false, sizeof(FramePlace)),
            .arguments = g_array_new(false, false, sizeof(Argument)),
        };
        task->managed.data = g_memdup2(&thread, sizeof thread);
        task->managed.free_data = python_thread_free;
    }
    return task->managed.data;
}

void python_find_tid_offset(Python *python)
{
    const RuntimeHost *host = python->host;
    bool is_x86 = host->process->arch == &arch_x86_64;
    if (runtime_find_module(host, "ld-musl-*").module) {
        python->tid_offset = is_x86 ? MUSL_X86_TID : MUSL_AARCH64_TID;
        return;
    }
    Module *glibc = runtime_find_module(host, "libc.so.6").module;
    python->tid_offset = glibc ? module_pthread_tid_offset(glibc) : 0;
    if (!python->tid_offset)
        python->tid_offset = is_x86 ? GLIBC_X86_TID : GLIBC_AARCH64_TID;
}

/* A new thread often gets the pthread_t and the state of one that has ended, but not its ID. */
static pid_t tid_of(const Python *python, uint64_t pthread)
{
    return (pid_t)read_cache_uint(python->memory, pthread + python->tid_offset, sizeof(pid_t));
}

static pid_t tid_of_state(const Python *python, uint64_t state)
{
    return tid_of(python, python_word(python, state + python->layout.thread_id));
}

Task *python_task_of_pthread(const Python *python, uint64_t pthread)
{
    pid_t tid = tid_of(python, pthread);
    return pthread && tid > 0 ? process_find_task(python->host->process, tid) : NULL;
}

static uint64_t innermost_frame(const Python *python, uint64_t state)
{
    const PythonLayout *layout = &python->layout;
    if (!state || layout->thread_frame)
        return state ? python_word(python, state + layout->thread_frame) : 0;
    uint64_t cframe = python_word(python, state + layout->thread_cframe);
    return python_word(python, cframe + layout->cframe_frame);
}

/* From 3.15 the list ends with a frame that is inside the thread state, and has no caller. */
static bool runs_python(const Python *python, uint64_t state)
{
    uint64_t frame = innermost_frame(python, state);
    return frame && (python->layout.minor < 15 ||
                     python_word(python, frame + python->layout.frame_previous));
}

static uint64_t first_interpreter(const Python *python)
{
    return python_word(python, python->runtime + python->layout.interpreters);
}

/* A new thread state goes to the head of its list, and so does a new interpreter. */
static uint64_t mark_threads(const Python *python)
{
    uint64_t head =
        python_word(python, first_interpreter(python) + python->layout.interpreter_threads);
    return head * 31 + (uint32_t)tid_of_state(python, head) + 1;
}

/*
 * A thread has several states if it has entered several interpreters or, to 3.11, has made one for
 * a thread that has yet to start. Returns false unless this is the first state of a known thread.
 */
static bool assign_state(const Python *python, uint64_t state)
{
    uint64_t pthread = python_word(python, state + python->layout.thread_id);
    Task *task = python_task_of_pthread(python, pthread);
    if (!task)
        return false;
    PythonThread *thread = python_thread_of(task);
    bool is_first = thread->listed_in != python->listing_count;
    if (is_first || !runs_python(python, thread->state)) {
        thread->state = state;
        thread->inner_tid = tid_of(python, pthread);
    }
    thread->listed_in = python->listing_count;
    return is_first;
}

static void list_threads(Python *python)
{
    const PythonLayout *layout = &python->layout;
    python->threads_mark = mark_threads(python);
    python->listing_count++;
    unsigned interpreters = 0, states = 0;
    /* Garbage that looks like a list must not make the pause long. */
    unsigned limit =
        MIN(4 * python->host->process->tasks->len + MAX_INTERPRETERS, (unsigned)MAX_THREAD_STATES);
    for (uint64_t interpreter = first_interpreter(python);
         interpreter && interpreters++ < MAX_INTERPRETERS;
         interpreter = python_word(python, interpreter + layout->interpreter_next))
        for (uint64_t state = python_word(python, interpreter + layout->interpreter_threads);
             state && python_word(python, state + layout->thread_interpreter) == interpreter &&
             states++ < limit;
             state = python_word(python, state + layout->thread_next))
            if (!assign_state(python, state))
                python->threads_mark = 0;
    python->has_subinterpreters = interpreters > 1;
    python->state_count = states;
    python->listed_at = clock_now();
}

static bool is_in_python(const Python *python, const PythonThread *thread)
{
    return thread->state && tid_of_state(python, thread->state) == thread->inner_tid &&
           runs_python(python, thread->state);
}

static bool has_several_interpreters(const Python *python)
{
    return python_word(python, first_interpreter(python) + python->layout.interpreter_next) != 0;
}

uint64_t python_find_thread_state(Python *python, Task *task)
{
    PythonThread *thread = python_thread_of(task);
    if ((has_several_interpreters(python) &&
         clock_now() - python->listed_at > LISTING_LIFETIME_NS) ||
        (!is_in_python(python, thread) && mark_threads(python) != python->threads_mark))
        list_threads(python);
    /* Its state has been freed if the last listing did not have it. */
    if (thread->listed_in != python->listing_count && !is_in_python(python, thread))
        thread->state = 0;
    return is_in_python(python, thread) ? innermost_frame(python, thread->state) : 0;
}

const char *python_thread_name(const Python *python, PythonThread *thread)
{
    int64_t now = clock_now();
    if (!thread->own_object || (thread->name && now - thread->named_at < NAME_LIFETIME_NS))
        return thread->name;
    g_autofree char *name = python_string(
        python, python_attribute(python, thread->own_object, "_name"), MAX_THREAD_NAME_LENGTH);
    if (name && *name)
        thread->name = profile_string(python->host->profile, name);
    thread->named_at = now;
    return thread->name;
}

Task *python_task_of_object(const Python *python, uint64_t object)
{
    uint64_t pthread;
    bool is_negative;
    return object && python_integer(python, python_attribute(python, object, "_ident"), &pthread,
                                    &is_negative)
               ? python_task_of_pthread(python, pthread)
               : NULL;
}
