#include "runtimes/python/gil.h"

#include "runtimes/python/threads.h"

enum {
    GIL_SIZE = 216,
    GIL_LAST_HOLDER = 8,
    GIL_LOCKED = 16,
    GIL_ENABLED_SIZE = 8, /* a free-threaded build has this member first */
};

static uint64_t find_gil(const Python *python, const PythonThread *thread)
{
    const PythonLayout *layout = &python->layout;
    if (layout->minor <= 11)
        return python->runtime + layout->gil;
    uint64_t interpreter = thread->state
                               ? python_word(python, thread->state + layout->thread_interpreter)
                               : python_word(python, python->runtime + layout->interpreters);
    return python_word(python, interpreter + layout->gil);
}

static bool holds(const Python *python, const PythonThread *thread)
{
    uint64_t gil = thread->gil + (python->layout.is_free_threaded ? GIL_ENABLED_SIZE : 0);
    return thread->state && read_cache_uint(python->memory, gil + GIL_LOCKED, sizeof(int)) == 1 &&
           python_word(python, gil + GIL_LAST_HOLDER) == thread->state;
}

/* Only a thread itself can take or drop the GIL, so what is read while it is still stays true. */
void python_read_gil(Python *python, Task *task, bool is_final)
{
    PythonThread *thread = python_thread_of(task);
    thread->gil = find_gil(python, thread);
    thread->holds_gil = holds(python, thread) && is_final;
    if (thread->holds_gil || !python_is_gil(python, thread->gil))
        g_hash_table_insert(python->gil_holders, GSIZE_TO_POINTER(thread->gil),
                            GINT_TO_POINTER(thread->holds_gil ? task->tid : 0));
}

bool python_is_gil(const Python *python, uint64_t lock)
{
    return g_hash_table_contains(python->gil_holders, GSIZE_TO_POINTER(lock));
}

uint64_t python_gil_at(const PythonThread *thread, uint64_t futex)
{
    return futex - thread->gil < GIL_SIZE ? thread->gil : 0;
}

const Task *python_gil_holder(const Python *python, uint64_t gil)
{
    pid_t tid = GPOINTER_TO_INT(g_hash_table_lookup(python->gil_holders, GSIZE_TO_POINTER(gil)));
    Task *task = tid ? process_task(python->host->process, tid) : NULL;
    if (!task || !task_is_alive(task) || task->unreadable != STACK_COMPLETE)
        return NULL;
    const PythonThread *thread = python_thread_of(task);
    if (!thread->holds_gil || thread->gil != gil)
        return NULL;
    if (task->state == THREAD_RUNNING)
        return task;
    /* A new holder marks the GIL as locked before it writes its name there, so check a sleeper. */
    python_begin_reading(python);
    bool is_dropping = python_gil_at(thread, task->call.args[0]) != 0;
    return !is_dropping && (holds(python, thread) || !task_is_in_same_sleep(task)) ? task : NULL;
}
