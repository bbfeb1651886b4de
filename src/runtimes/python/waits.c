#include "runtimes/python/waits.h"

#include "profile/paths.h"
#include "runtimes/python/code.h"
#include "runtimes/python/gil.h"
#include "runtimes/python/objects.h"
#include "runtimes/python/threads.h"

enum {
    MAX_SEARCHED_WORDS = 256,
    RLOCK_OWNER = 8, /* after the header */
};

#define LOCK_TYPE "_thread.lock"
#define RLOCK_TYPE "_thread.RLock"
#define SIMPLE_QUEUE_TYPE "_queue.SimpleQueue"
#define FUTURES "concurrent/futures/_base.py"

/* A function of the standard library that waits, or is on the way to one that does. */
typedef struct {
    const char *file, *function;
    const char *name;
    WaitKind kind;
    bool may_be_innermost;
} Waiting;

static const Waiting waitings[] = {
    {"threading.py", "wait", "Condition.wait", WAIT_CONDITION, true},
    {"threading.py", "wait_for", "Condition.wait_for", WAIT_CONDITION, false},
    {"threading.py", "acquire", "Semaphore.acquire", WAIT_SEMAPHORE, false},
    {"threading.py", "_wait", "Barrier.wait", WAIT_CONDITION, false},
    {"threading.py", "_wait_for_tstate_lock", "Thread.join", WAIT_JOIN, true},
    {"threading.py", "join", "Thread.join", WAIT_JOIN, true},
    {"threading.py", "_shutdown", "threading._shutdown", WAIT_JOIN, true},
    {"queue.py", "get", "Queue.get", WAIT_CONDITION, false},
    {"queue.py", "put", "Queue.put", WAIT_FUTURE, false},
    {"queue.py", "join", "Queue.join", WAIT_FUTURE, false},
    {FUTURES, "result", "Future.result", WAIT_FUTURE, false},
    {FUTURES, "exception", "Future.exception", WAIT_FUTURE, false},
    {FUTURES, "wait", "futures.wait", WAIT_FUTURE, false},
    {FUTURES, "as_completed", "futures.as_completed", WAIT_FUTURE, false},
    {"multiprocessing/pool.py", "wait", "AsyncResult.wait", WAIT_FUTURE, false},
    {"multiprocessing/pool.py", "get", "AsyncResult.get", WAIT_FUTURE, false},
    {"multiprocessing/pool.py", "next", "Pool.imap", WAIT_FUTURE, false},
};

static const Waiting event_wait = {"threading.py", "wait", "Event.wait", WAIT_CONDITION, false};

static const Waiting *find_waiting(const ManagedFrame *frame)
{
    for (size_t i = 0; i < G_N_ELEMENTS(waitings); i++)
        if (python_function_is(frame->code->module, frame->code->name, waitings[i].file,
                               waitings[i].function))
            return &waitings[i];
    return NULL;
}

/*
 * The outermost of the waiting functions at the top of the stack is the one that was called.
 * `depth` gets the index of its frame.
 */
static const Waiting *name_wait(const GArray *frames, unsigned *depth)
{
    const Waiting *found = NULL;
    for (unsigned i = 0; i < MIN(frames->len, (unsigned)MAX_WAITING_DEPTH); i++) {
        const Waiting *next = find_waiting(&g_array_index(frames, ManagedFrame, i));
        if (!next || (i == 0 && !next->may_be_innermost) || (found && found->kind == WAIT_JOIN))
            break;
        /* Before 3.11 a function's name lacks its class, and three classes have a `wait`. */
        if (next == &waitings[0] && i > 0)
            next = found == &waitings[0] ? &event_wait : found;
        found = next;
        *depth = i;
    }
    return found;
}

static bool is_lock(const Python *python, uint64_t object)
{
    static const char *const types[] = {LOCK_TYPE, RLOCK_TYPE, SIMPLE_QUEUE_TYPE, NULL};
    return g_strv_contains(types, python_type_name(python, object));
}

static bool has_semaphore(const Python *python, uint64_t object, uint64_t futex)
{
    return python_word(python, object + python_header_size(&python->layout)) == futex &&
           is_lock(python, object);
}

/*
 * An older lock points to a semaphore, and a frame on the stack has saved a pointer to the lock.
 * For a newer one the semaphore is on the waiter's stack, just after the address of the lock's
 * state.
 */
static uint64_t find_lock(Python *python, const Task *task)
{
    uint64_t sp = task->registers.value[task->process->arch->sp], futex = task->call.args[0], word;
    if (stack_copy_read(&task->stack, futex - sizeof word, &word, sizeof word)) {
        word -= python_header_size(&python->layout);
        return is_lock(python, word) ? word : 0;
    }
    if (has_semaphore(python, python->last_lock, futex))
        return python->last_lock;
    for (unsigned i = 0; i < MAX_SEARCHED_WORDS &&
                         stack_copy_read(&task->stack, sp + i * sizeof word, &word, sizeof word);
         i++)
        if (word > UINT16_MAX && word % (2 * sizeof word) == 0 && word - sp > task->stack.size &&
            has_semaphore(python, word, futex))
            return python->last_lock = word;
    return 0;
}

/* Whether only the interpreter and the C library are between Python code and the kernel. */
static bool was_called_by_python(const Python *python, const GArray *frames)
{
    bool is_in_interpreter = false;
    for (unsigned i = 0; i < frames->len; i++) {
        const RuntimeFrame *frame = &g_array_index(frames, RuntimeFrame, i);
        if (frame->code && frame->code->runtime == RUNTIME_PYTHON)
            return is_in_interpreter;
        const char *name = frame->module ? module_name(frame->module) : "";
        if (frame->module == python->module)
            is_in_interpreter = true;
        else if (is_in_interpreter && !g_str_has_prefix(name, "_queue."))
            return false;
    }
    return false;
}

/* Libraries such as gevent build their conditions from plain locks, as the standard one does. */
static bool is_used_as_signal(const GArray *frames)
{
    for (unsigned i = 0; i < MIN(frames->len, 2U); i++) {
        const char *name = g_array_index(frames, ManagedFrame, i).code->name,
                   *dot = strrchr(name, '.');
        if (strstr(dot ? dot : name, "wait"))
            return true;
    }
    return false;
}

static void set_wait(RuntimeThreadState *state, WaitKind kind, const char *function, uint64_t lock)
{
    state->has_wait = true;
    state->is_private = true;
    state->kind = kind;
    state->function = function;
    state->lock = lock;
}

static void set_named_wait(const Python *python, RuntimeThreadState *state, const Waiting *waiting,
                           uint64_t locals)
{
    set_wait(state, waiting->kind, waiting->name, 0);
    if (g_str_has_prefix(waiting->name, "Thread."))
        state->joined = python_task_of_object(python, python_local(python, locals, 0));
    if (g_str_has_prefix(waiting->name, "Future."))
        state->object = python_local(python, locals, 0);
}

void python_identify_wait(Python *python, Task *task, const GArray *frames,
                          RuntimeThreadState *state)
{
    const PythonThread *thread = python_thread_of(task);
    uint64_t gil = python_gil_at(thread, task->call.args[0]);
    if (gil)
        set_wait(state, WAIT_GIL, NULL, gil);
    if (gil || task->managed.state != MANAGED_READ || !was_called_by_python(python, frames))
        return;
    uint64_t lock = find_lock(python, task);
    const char *type = python_type_name(python, lock);
    unsigned depth;
    const Waiting *waiting = name_wait(thread->frames, &depth);
    if (g_str_equal(type, RLOCK_TYPE))
        set_wait(state, WAIT_LOCK, "RLock", lock);
    else if (waiting)
        set_named_wait(python, state, waiting, thread->locals[depth]);
    else if (g_str_equal(type, SIMPLE_QUEUE_TYPE))
        set_wait(state, WAIT_CONDITION, "SimpleQueue.get", 0);
    else if (lock && is_used_as_signal(thread->frames))
        set_wait(state, WAIT_CONDITION, "Lock.acquire", 0);
    else if (lock)
        set_wait(state, WAIT_LOCK, "Lock", lock);
}

/* An RLock's owner is read after the pause, so it is trusted only if the waiter has not woken. */
ManagedLock python_read_lock(void *data, Task *waiter, uint64_t lock)
{
    const Python *python = data;
    const Task *owner = NULL;
    if (python_is_gil(python, lock)) {
        owner = python_gil_holder(python, lock);
    } else {
        python_begin_reading(python);
        uint64_t address = lock + python_header_size(&python->layout) + RLOCK_OWNER;
        if (python_has_type(python, lock, RLOCK_TYPE))
            owner = python_task_of_pthread(python, python_word(python, address));
        owner = owner && task_is_in_same_sleep(waiter) ? owner : NULL;
    }
    return (ManagedLock){.owner = owner == waiter ? NULL : owner};
}
