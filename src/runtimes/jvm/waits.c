#include "runtimes/jvm/waits.h"

#include "process/syscalls.h"
#include "profile/java_names.h"
#include "runtimes/jvm/locks.h"
#include "runtimes/jvm/objects.h"
#include "runtimes/jvm/threads.h"
#include "runtimes/jvm/vm_functions.h"

#define CONCURRENT "java.util.concurrent."
#define LOCKS CONCURRENT "locks."

enum {
    MAX_WAITING_DEPTH = 16,
    BLOCKED_ON_MONITOR_ENTER = 0x401,
    BEING_INITIALIZED = 3,
    MAX_SEARCHED_WORDS = 512,
};

/* A method of the JDK that waits. */
typedef struct {
    const char *glob;
    const char *name;
    WaitKind kind;
} Waiting;

static const Waiting waitings[] = {
    {"java.lang.Thread.sleep*", "Thread.sleep", WAIT_SLEEP},
    {"java.lang.Object.wait*", "Object.wait", WAIT_CONDITION},
    {"java.lang.Thread.join", "Thread.join", WAIT_JOIN},
    {"java.lang.*Process*.waitFor", "Process.waitFor", WAIT_CONDITION},
    {"*.misc.Unsafe.park", "LockSupport.park", WAIT_CONDITION},
    {LOCKS "ReentrantLock.*ock*", "ReentrantLock", WAIT_LOCK},
    {LOCKS "ReentrantReadWriteLock$ReadLock.*ock*", "ReentrantReadWriteLock (to read)",
     WAIT_RWLOCK},
    {LOCKS "ReentrantReadWriteLock$WriteLock.*ock*", "ReentrantReadWriteLock", WAIT_RWLOCK},
    {LOCKS "StampedLock.*Lock*", "StampedLock", WAIT_RWLOCK},
    {LOCKS "*$ConditionObject.await*", "Condition.await", WAIT_CONDITION},
    {CONCURRENT "CountDownLatch.await", "CountDownLatch.await", WAIT_CONDITION},
    {CONCURRENT "CyclicBarrier.await", "CyclicBarrier.await", WAIT_CONDITION},
    {CONCURRENT "Phaser.*waitAdvance*", "Phaser.awaitAdvance", WAIT_CONDITION},
    {CONCURRENT "Semaphore.*cquire*", "Semaphore.acquire", WAIT_SEMAPHORE},
    {CONCURRENT "LinkedBlockingDeque.take*", "BlockingQueue.take", WAIT_CONDITION},
    {CONCURRENT "*Queue.take", "BlockingQueue.take", WAIT_CONDITION},
    {CONCURRENT "*Queue.poll", "BlockingQueue.poll", WAIT_CONDITION},
    {CONCURRENT "*Queue.put", "BlockingQueue.put", WAIT_FUTURE},
    {CONCURRENT "FutureTask.get", "Future.get", WAIT_FUTURE},
    {CONCURRENT "CompletableFuture.get", "Future.get", WAIT_FUTURE},
    {CONCURRENT "ForkJoinTask.get", "Future.get", WAIT_FUTURE},
    {CONCURRENT "CompletableFuture.join", "CompletableFuture.join", WAIT_FUTURE},
    {CONCURRENT "ForkJoinTask.join", "ForkJoinTask.join", WAIT_FUTURE},
    {CONCURRENT "ForkJoinTask.invoke", "ForkJoinTask.invoke", WAIT_FUTURE},
    {CONCURRENT "*.awaitTermination", "ExecutorService.awaitTermination", WAIT_FUTURE},
};

static const Waiting reacquiring = {NULL, "ReentrantLock", WAIT_LOCK};

static const Waiting *find_waiting(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(waitings); i++)
        if (g_pattern_match_simple(waitings[i].glob, name))
            return &waitings[i];
    return NULL;
}

/* The names of the innermost Java methods, as far as they are the JDK's. */
static unsigned list_jdk_methods(const GArray *frames, const char **names)
{
    unsigned count = 0;
    for (unsigned i = 0; i < frames->len; i++) {
        const ManagedCode *code = g_array_index(frames, RuntimeFrame, i).code;
        for (; code && !g_str_equal(code->module, JIT_GLUE); code = code->inlined_into) {
            if (count == MAX_WAITING_DEPTH || !java_name_is_jdk(code->name))
                return count;
            names[count++] = code->name;
        }
    }
    return count;
}

/* The outermost waiting method is the one that was called, but any of them may need a lock. */
static const Waiting *name_wait(const GArray *frames)
{
    const char *names[MAX_WAITING_DEPTH];
    unsigned count = list_jdk_methods(frames, names);
    const Waiting *found = count ? find_waiting(names[0]) : NULL;
    for (unsigned i = 1; found && !wait_kind_is_lock(found->kind) && i < count; i++) {
        const Waiting *next = find_waiting(names[i]);
        if (next && g_str_equal(next->name, "Condition.await") && strstr(names[i - 1], "acquire"))
            return &reacquiring;
        found = next ? next : found;
    }
    return found;
}

static void set_wait(RuntimeThreadState *state, WaitKind kind, const char *function)
{
    state->has_wait = true;
    state->is_private = true;
    state->kind = kind;
    state->function = function;
}

static void want_lock(JavaThread *thread, RuntimeThreadState *state, WantedLock wanted)
{
    thread->wanted = wanted;
    state->lock = thread->address;
    state->is_lock_named_later = true;
}

/* notify() moves a waiter to the monitor's queue without waking it, and sets its status. */
static bool was_notified(const Jvm *jvm, const JavaThread *thread)
{
    uint64_t object = jvm_thread_object(jvm, thread),
             holder =
                 jvm->layout.version >= 21 ? jvm_reference_field(jvm, object, "holder") : object;
    return jvm_u32(jvm, jvm_field_address(jvm, holder, "threadStatus")) ==
               BLOCKED_ON_MONITOR_ENTER &&
           jvm_heap_is_still(jvm);
}

/* The class is among the VM's saved registers. Returns 0 unless exactly one fits. */
static uint64_t find_awaited_class(const Jvm *jvm, const Task *task, const JavaThread *thread)
{
    const JvmLayout *layout = &jvm->layout;
    uint64_t sp = task->registers.value[task->process->arch->sp], word, found = 0;
    for (uint64_t at = sp; at < MIN(thread->anchor.sp, sp + MAX_SEARCHED_WORDS * sizeof word) &&
                           stack_copy_read(&task->stack, at, &word, sizeof word);
         at += sizeof word) {
        if (word == found || word % sizeof word != 0 ||
            jvm_u8(jvm, word + layout->klass.state) != BEING_INITIALIZED ||
            jvm_word(jvm, jvm_word(jvm, word + layout->klass.pool) + layout->pool.holder) != word ||
            jvm_word(jvm, word + layout->klass.initializer) == thread->address)
            continue;
        if (found)
            return 0;
        found = word;
    }
    return found;
}

/* Finds the thread that a join or a FutureTask waits for. */
static void find_awaited(const Jvm *jvm, Task *task, const JavaThread *thread,
                         RuntimeThreadState *state)
{
    uint64_t future = state->kind == WAIT_FUTURE
                          ? jvm_reference_field(jvm, jvm_thread_object(jvm, thread), "parkBlocker")
                          : 0;
    uint64_t awaited = state->kind == WAIT_JOIN ? jvm_monitor_object(jvm, thread->waiting_monitor)
                                                : jvm_reference_field(jvm, future, "runner");
    const JavaThread *other = jvm_thread_of_object(jvm, awaited);
    if (!jvm_heap_is_still(jvm) || !task_is_in_same_sleep(task))
        return;
    state->joined = other ? process_task(task->process, other->tid) : NULL;
    /* An object with no holder says that the task has not started. An unmounted virtual thread may
     * have. */
    state->object = jvm_field_address(jvm, future, "callable") && (other || !awaited) ? future : 0;
}

static void identify_named_wait(const Jvm *jvm, Task *task, JavaThread *thread,
                                const Waiting *waiting, RuntimeThreadState *state)
{
    set_wait(state, waiting->kind, waiting->name);
    if (wait_kind_is_lock(waiting->kind))
        want_lock(thread, state, (WantedLock){.kind = WANTS_SYNCHRONIZER});
    else if (thread->is_current && (waiting->kind == WAIT_JOIN || waiting->kind == WAIT_FUTURE))
        find_awaited(jvm, task, thread, state);
}

static void identify_wait(Jvm *jvm, Task *task, JavaThread *thread, const GArray *frames,
                          RuntimeThreadState *state)
{
    unsigned activities = jvm_activities(jvm, frames);
    uint64_t monitor =
        !thread->is_current       ? 0
        : thread->pending_monitor ? thread->pending_monitor
        : thread->waiting_monitor && was_notified(jvm, thread) && task_is_in_same_sleep(task)
            ? thread->waiting_monitor
            : 0;
    const Waiting *waiting;
    if (activities & (VM_AWAITS_MEMORY | VM_AWAITS_SAFEPOINT_END)) {
        set_wait(state, WAIT_COLLECTOR, activities & VM_AWAITS_MEMORY ? NULL : SAFEPOINT_WAIT);
    } else if (activities & VM_INITIALIZES_CLASS) {
        uint64_t klass = thread->is_current ? find_awaited_class(jvm, task, thread) : 0;
        set_wait(state, WAIT_LOCK, CLASS_INITIALIZER);
        want_lock(thread, state, (WantedLock){.kind = WANTS_CLASS, .address = klass});
        state->has_wait = klass;
    } else if (monitor) {
        set_wait(state, WAIT_MONITOR, NULL);
        state->is_endless = true;
        want_lock(thread, state, (WantedLock){.kind = WANTS_MONITOR, .address = monitor});
    } else if ((waiting = name_wait(frames))) {
        identify_named_wait(jvm, task, thread, waiting, state);
    }
}

static Collection collection_of(Jvm *jvm, const Task *task, const GArray *frames)
{
    unsigned activities = jvm_activities(jvm, frames);
    if (!(activities & VM_AT_SAFEPOINT))
        return g_str_equal(task->name, "VM Thread") && jvm->is_collecting &&
                       !elf_file_section(module_file(jvm->library.module), ".symtab", NULL)
                   ? COLLECTION_SOME
                   : COLLECTION_NONE;
    return activities & VM_HANDSHAKE        ? COLLECTION_NONE
           : activities & VM_COLLECTS_OLD   ? COLLECTION_OLD
           : activities & VM_COLLECTS_YOUNG ? COLLECTION_YOUNG
           : activities & VM_COLLECTS       ? COLLECTION_SOME
                                            : COLLECTION_SAFEPOINT;
}

/* The VM loads the class as it starts, but only the first virtual thread initializes it. */
static void note_virtual_threads(Jvm *jvm, const JavaThread *thread)
{
    if (jvm->layout.version < 21 || jvm->has_virtual_threads)
        return;
    if (!jvm->virtual_thread_class)
        jvm->virtual_thread_class = jvm_find_relative(
            jvm, jvm_thread_object(jvm, thread), "java.lang.Thread", "java.lang.VirtualThread");
    jvm->has_virtual_threads =
        jvm->virtual_thread_class &&
        jvm_u8(jvm, jvm->virtual_thread_class + jvm->layout.klass.state) >= BEING_INITIALIZED;
    if (jvm->has_virtual_threads)
        profile_add_note(jvm->host->profile, VIRTUAL_THREADS_NOTE);
}

void jvm_inspect(Jvm *jvm, Task *task, const GArray *frames, RuntimeThreadState *state)
{
    JavaThread *thread = jvm_thread_of(jvm, task);
    if (!thread) {
        state->collection =
            state->collection ? state->collection : collection_of(jvm, task, frames);
        return;
    }
    const char *name = jvm_thread_name(jvm, jvm_thread_object(jvm, thread));
    thread->name = name ? name : thread->name;
    if (name)
        note_virtual_threads(jvm, thread);
    state->thread_name = state->thread_name ? state->thread_name : thread->name;
    if (task->state != THREAD_SLEEPING)
        return;
    thread->wanted = (WantedLock){0};
    thread->blocker = thread->is_current ? thread->blocker : 0;
    if (!state->has_wait && syscall_is(task->process->arch, &task->call, "futex"))
        identify_wait(jvm, task, thread, frames, state);
    thread->is_current = false;
}
