#include "runtimes/go/threads.h"

#include "base/clock.h"

#define SEARCH_INTERVAL_NS (100 * NS_PER_MS)

enum {
    MAX_THREADS = 20000, /* the runtime's own limit is 10,000 by default */
    MAX_STACK_SIZE = 1024 * 1024,
    /* A sampled goroutine may have been anywhere near the top of its stack. */
    MIN_SAMPLED_SIZE = 16 * 1024,
};

static void read_clear(GoThreadRead *read)
{
    stack_copy_clear(&read->stack);
    stack_copy_clear(&read->system_stack);
    *read = (GoThreadRead){0};
}

static void thread_free(void *data)
{
    GoThread *thread = data;
    read_clear(&thread->now);
    read_clear(&thread->before);
    g_free(thread);
}

static GoThread *thread_for(Task *task)
{
    if (task->managed.free_data != thread_free) {
        managed_frames_clear(&task->managed);
        task->managed = (ManagedFrames){.data = g_new0(GoThread, 1), .free_data = thread_free};
    }
    return task->managed.data;
}

/* One walk of the list serves all the threads. */
static void find_all_ms(const Go *go)
{
    const Process *process = go->host->process;
    const GoLayout *layout = &go->layout;
    uint64_t m = go_read_word(go, layout->all_ms);
    for (unsigned i = 0; m && i < MAX_THREADS; i++, m = go_read_word(go, m + layout->m.next)) {
        Task *task = process_find_task(process, (pid_t)go_read_word(go, m + layout->m.tid));
        if (task)
            thread_for(task)->m = m;
    }
    for (unsigned i = 0; i < process->tasks->len; i++)
        thread_for(process->tasks->pdata[i])->searched_at = clock_now();
}

/* A thread that C started borrows an m while it calls Go, and may get another the next time. */
static bool read_m(const Go *go, Task *task, uint8_t *m)
{
    GoThread *thread = thread_for(task);
    const GoLayout *layout = &go->layout;
    if (!thread->m && clock_now() - thread->searched_at > SEARCH_INTERVAL_NS)
        find_all_ms(go);
    const Task *owner =
        thread->m && go_read(go, thread->m, m, layout->m.size)
            ? process_find_task(task->process,
                                (pid_t)bytes_u64(bytes_of(m, layout->m.size), layout->m.tid))
            : NULL;
    if (!owner || owner->tid != task->tid)
        thread->m = 0;
    return thread->m;
}

static bool read_g(const Go *go, uint64_t address, G *g)
{
    uint8_t bytes[GO_MAX_STRUCT_SIZE];
    if (!address || !go_read(go, address, bytes, go->layout.g.size))
        return false;
    *g = go_g_decode(&go->layout, bytes_of(bytes, go->layout.g.size));
    return true;
}

static void copy_goroutine_stack(const Task *task, GoThreadRead *read, uint64_t min_size)
{
    const G *g = &read->g;
    uint64_t start = g->stack.end - MIN(min_size, g->stack.end - g->stack.start);
    start = go_g_stack_has(g, g->sp) ? MIN(start, g->sp) : start;
    start = go_g_stack_has(g, read->vdso_sp) ? MIN(start, read->vdso_sp) : start;
    size_t size = MIN(g->stack.end - start, (uint64_t)MAX_STACK_SIZE);
    read->stack = (StackCopy){.address = start, .bytes = g_malloc(size)};
    read->stack.size =
        process_read_memory(task->process, task->tid, start, read->stack.bytes, size);
}

/* The thread's own copy may have none of the goroutine's stack, or only the innermost part. */
static void copy_what_is_missing(const Task *task, GoThreadRead *read)
{
    const StackCopy *copy = task->stack.interrupted ? task->stack.interrupted : &task->stack;
    if (!go_g_stack_has(&read->g, copy->address + task->process->arch->red_zone))
        copy_goroutine_stack(task, read, 0);
    else if (copy->address + copy->size < read->g.stack.end)
        copy_goroutine_stack(task, read, read->g.stack.end - copy->address);
}

static void copy_system_stack(const Go *go, const Task *task, uint64_t g0_address,
                              GoThreadRead *read)
{
    G g0;
    if (!read_g(go, g0_address, &g0) || !g0.sp)
        return;
    read->system_sp = g0.sp;
    stack_copy_take(&read->system_stack, task->process, task->tid, g0.sp);
}

/* Returns whether the thread is inside a call of C. */
static bool read_thread(const Go *go, Task *task, GoThreadRead *read, bool is_still)
{
    const GoLayout *layout = &go->layout;
    uint8_t bytes[GO_MAX_STRUCT_SIZE];
    if (!read_m(go, task, bytes))
        return false;
    Bytes m = bytes_of(bytes, layout->m.size);
    bool calls_c = bytes_u32(m, layout->m.cgo_depth) > 0,
         is_wanted = calls_c || thread_for(task)->is_wanted;
    uint64_t goroutine = bytes_u64(m, layout->m.goroutine);
    if ((!is_still && !is_wanted) || !read_g(go, goroutine, &read->g))
        return calls_c;
    read->goroutine = goroutine;
    read->cgo_calls = bytes_u64(m, layout->m.cgo_calls);
    read->vdso_sp = bytes_u64(m, layout->m.vdso_sp);
    read->vdso_pc = bytes_u64(m, layout->m.vdso_pc);
    if (!is_still)
        copy_goroutine_stack(task, read, MIN_SAMPLED_SIZE);
    else
        copy_what_is_missing(task, read);
    /* The goroutine with which a thread of C's calls Go was made by no go statement. */
    if (calls_c || !read->g.start)
        copy_system_stack(go, task, bytes_u64(m, layout->m.g0), read);
    return calls_c;
}

/* In C, the goroutine's status is that of a system call, and no second call has begun. */
static bool has_not_run(const GoThreadRead *before, const GoThreadRead *after)
{
    const G *a = &before->g, *b = &after->g;
    return before->goroutine && before->goroutine == after->goroutine &&
           before->cgo_calls == after->cgo_calls && a->status == b->status &&
           a->status != STATUS_RUNNING && a->run_count == b->run_count && a->sp == b->sp &&
           a->pc == b->pc;
}

ManagedState go_thread_read(void *data, Task *task, ManagedRead how)
{
    Go *go = data;
    if (how == READ_AROUND_SAMPLE || !go_has_layout(go))
        return MANAGED_NONE;
    GoThread *thread = thread_for(task);
    GoThreadRead *read =
        how == READ_BEFORE_SAMPLE || how == READ_TO_WARM_UP ? &thread->before : &thread->now;
    read_clear(read);
    bool calls_c = read_thread(go, task, read, how == READ_STILL);
    thread->is_still = how == READ_STILL;
    thread->is_proved = thread->is_still || has_not_run(&thread->before, &thread->now);
    thread->is_growing = thread->now.g.status == STATUS_COPYSTACK &&
                         thread->now.goroutine == thread->before.goroutine;
    /* Only these reads lead from C back to Go, so samples between snapshots would be of no use. */
    return calls_c ? MANAGED_READ : MANAGED_NONE;
}

GoThread *go_thread_of(const Go *go, const Task *task)
{
    return go && task->managed.free_data == thread_free && task->managed.state != MANAGED_UNREAD
               ? task->managed.data
               : NULL;
}
