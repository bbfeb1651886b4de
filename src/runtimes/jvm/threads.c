#include "runtimes/jvm/threads.h"

#include "runtimes/jvm/objects.h"

#define WORD sizeof(uint64_t)
/* After a change, each thread's ID is read again this often: a freed JavaThread may be reused for
 * another. */
#define RECHECK_NS (200 * NS_PER_MS)

enum {
    MAX_THREADS = 1 << 17,
    MAX_THREAD_SIZE = 4096,
};

/* If these stay the same, so has the list. */
typedef struct {
    uint64_t head, count, last_tid;
} ListSign;

struct JvmThreads {
    GHashTable *by_address, *by_tid; /* JavaThread; the first owns them */
    ListSign sign;
    unsigned checked_in; /* an epoch */
    bool needs_recheck;
    int64_t rechecked_at;
    uint64_t watched[MAX_WATCHED_LOCKS];
    unsigned watch_count; /* of all so far */
};

struct JvmThreads *jvm_threads_new(void)
{
    struct JvmThreads threads = {.by_address = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                 .by_tid = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&threads, sizeof threads);
}

void jvm_threads_free(struct JvmThreads *threads)
{
    g_hash_table_unref(threads->by_address);
    g_hash_table_unref(threads->by_tid);
    g_free(threads);
}

static size_t wanted_size(const JvmLayout *layout)
{
    const typeof(layout->thread) *at = &layout->thread;
    uint64_t last =
        MAX(MAX(at->anchor, at->waiting_monitor),
            MAX(at->owner_id, at->lock_stack + at->lock_stack_base + LOCK_STACK_CAPACITY * WORD));
    return MIN(last + sizeof(JavaAnchor), (uint64_t)MAX_THREAD_SIZE);
}

/* A LockStack begins with the offset of its first free slot, from the start of the thread. */
static void decode_lock_stack(const Jvm *jvm, Bytes bytes, JavaThread *thread)
{
    const typeof(jvm->layout.thread) *at = &jvm->layout.thread;
    uint64_t first = at->lock_stack + at->lock_stack_base,
             count = (bytes_u32(bytes, at->lock_stack) - first) / WORD;
    thread->lock_count = at->lock_stack && count <= LOCK_STACK_CAPACITY ? (unsigned)count : 0;
    thread->lock_collections = jvm->collections - jvm->is_collecting;
    bytes_read(bytes, first, thread->lock_stack, sizeof thread->lock_stack);
}

static void decode(const JvmLayout *layout, Bytes bytes, JavaThread *thread)
{
    const typeof(layout->thread) *at = &layout->thread;
    uint64_t base = bytes_u64(bytes, at->stack_base);
    thread->stack = (Range){base - bytes_u64(bytes, at->stack_size), base};
    thread->object_slot =
        layout->version >= 17 ? bytes_u64(bytes, at->object) : thread->address + at->object;
    thread->owner_id = at->owner_id ? bytes_u64(bytes, at->owner_id) : 0;

    bytes_read(bytes, at->anchor, &thread->anchor, sizeof thread->anchor);
    thread->pending_monitor = bytes_u64(bytes, at->pending_monitor);
    thread->waiting_monitor = bytes_u64(bytes, at->waiting_monitor);
}

/* Reads the JavaThread, the watched words and the blocker together. */
static bool read_thread(const Jvm *jvm, JavaThread *thread, OwnerWords *words)
{
    const Process *process = jvm->host->process;
    uint8_t buffer[MAX_THREAD_SIZE + sizeof words->values + WORD];
    size_t size = wanted_size(&jvm->layout),
           count = MIN(jvm->threads->watch_count, (unsigned)MAX_WATCHED_LOCKS);
    struct iovec ranges[2 + MAX_WATCHED_LOCKS] = {memory_range(thread->address, size)};
    for (size_t i = 0; i < count; i++)
        ranges[1 + i] = memory_range(jvm->threads->watched[i], WORD);
    ranges[1 + count] = memory_range(thread->blocker_field, thread->blocker_field ? WORD : 0);
    int64_t began = clock_now();
    Bytes bytes = bytes_of(
        buffer, process->dump ? process_read_memory(process, 0, thread->address, buffer, size)
                              : memory_read_ranges(thread->tid, ranges, 2 + count, buffer));
    *words = (OwnerWords){.collections = jvm->collections, .read = {began, clock_now()}};
    for (size_t i = 0; i < count && bytes_read(bytes, size + i * WORD, &words->values[i], WORD);
         i++)
        words->addresses[i] = jvm->threads->watched[i];
    thread->blocker = bytes_u64(bytes, size + count * WORD);
    if (bytes.size < size)
        return false;
    decode(&jvm->layout, bytes, thread);
    decode_lock_stack(jvm, bytes, thread);
    return true;
}

static const Task *read_task(const Jvm *jvm, uint64_t address)
{
    const JvmLayout *layout = &jvm->layout;
    uint64_t os_thread = runtime_read(jvm->host, address + layout->thread.os_thread, WORD);
    return process_find_task(
        jvm->host->process,
        (pid_t)runtime_read(jvm->host, os_thread + layout->thread.tid, sizeof(pid_t)));
}

static void add_thread(Jvm *jvm, uint64_t address, bool rechecks)
{
    JavaThread *thread = jvm_thread_at(jvm, address);
    const Task *task = thread && !rechecks ? process_task(jvm->host->process, thread->tid) : NULL;
    task = task && task_is_alive(task) ? task : read_task(jvm, address);
    if (!task)
        return;
    if (!thread || thread->tid != task->tid) {
        thread = g_new(JavaThread, 1);
        *thread = (JavaThread){.address = address, .tid = task->tid};
        read_thread(jvm, thread, &(OwnerWords){0});
        g_hash_table_insert(jvm->threads->by_address, GSIZE_TO_POINTER(address), thread);
    }
    thread->listed_in = jvm->epoch;
}

static gboolean index_if_listed(void *address G_GNUC_UNUSED, void *value, void *data)
{
    const Jvm *jvm = data;
    JavaThread *thread = value;
    if (thread->listed_in == jvm->epoch)
        g_hash_table_insert(jvm->threads->by_tid, GINT_TO_POINTER(thread->tid), thread);
    return thread->listed_in != jvm->epoch;
}

static void read_list(Jvm *jvm, uint64_t head, bool rechecks)
{
    const typeof(jvm->layout.thread) *at = &jvm->layout.thread;
    unsigned limit = MIN(2 * jvm->host->process->tasks->len + 64, (unsigned)MAX_THREADS);
    if (jvm->layout.version >= 17) {
        uint64_t array = jvm_word(jvm, head + at->list_data);
        for (unsigned i = MIN(jvm_u32(jvm, head + at->list_length), limit); i > 0; i--)
            add_thread(jvm, jvm_word(jvm, array + (i - 1) * WORD), rechecks);
    } else {
        for (; head && limit > 0; limit--, head = runtime_read(jvm->host, head + at->next, WORD))
            add_thread(jvm, head, rechecks);
    }
    g_hash_table_remove_all(jvm->threads->by_tid);
    g_hash_table_foreach_remove(jvm->threads->by_address, index_if_listed, jvm);
}

void jvm_update_threads(Jvm *jvm)
{
    struct JvmThreads *threads = jvm->threads;
    const GPtrArray *tasks = jvm->host->process->tasks;
    if (threads->checked_in == jvm->epoch || tasks->len == 0)
        return;
    threads->checked_in = jvm->epoch;
    ListSign sign = {jvm_word(jvm, jvm->layout.statics.threads),
                     jvm_u32(jvm, jvm->layout.statics.thread_count),
                     (uint64_t)((const Task *)tasks->pdata[tasks->len - 1])->tid};
    bool has_changed = memcmp(&sign, &threads->sign, sizeof sign) != 0;
    bool rechecks = threads->needs_recheck && jvm->epoch_began - threads->rechecked_at > RECHECK_NS;
    if (!has_changed && !rechecks)
        return;
    read_list(jvm, sign.head, rechecks);
    threads->sign = sign;
    threads->rechecked_at =
        rechecks || !threads->rechecked_at ? jvm->epoch_began : threads->rechecked_at;
    /* A list that changed while it was read leaves some threads out. */
    threads->needs_recheck = !rechecks || g_hash_table_size(threads->by_tid) != sign.count;
}

static bool is_on_own_stack(const JavaThread *thread, const Task *task)
{
    uint64_t sp = task->registers.value[task->process->arch->sp];
    return sp >= thread->stack.start && sp < thread->stack.end;
}

static void read_still(const Jvm *jvm, JavaThread *thread, const Task *task)
{
    thread->is_current =
        read_thread(jvm, thread, &thread->owner_words) && is_on_own_stack(thread, task);
    thread->owner_words.read = time_range_at(thread->owner_words.read.until);
}

/* Keeps the words that are the same on both sides of the sample. */
static void read_after_sample(const Jvm *jvm, JavaThread *thread)
{
    OwnerWords before = thread->owner_words, *after = &thread->owner_words;
    read_thread(jvm, thread, after);
    after->read.from = before.read.from;
    for (size_t i = 0; i < MAX_WATCHED_LOCKS; i++)
        if (before.addresses[i] != after->addresses[i] || before.values[i] != after->values[i])
            after->values[i] = 0;
}

void jvm_capture_thread(Jvm *jvm, Task *task, ManagedRead how)
{
    JavaThread *thread = g_hash_table_lookup(jvm->threads->by_tid, GINT_TO_POINTER(task->tid));
    if (!thread || how == READ_AROUND_SAMPLE || how == READ_TO_WARM_UP)
        return;
    thread->is_current = false;
    if (how == READ_STILL)
        read_still(jvm, thread, task);
    else if (jvm->threads->watch_count > 0 && how == READ_BEFORE_SAMPLE)
        read_thread(jvm, thread, &thread->owner_words);
    else if (jvm->threads->watch_count > 0)
        read_after_sample(jvm, thread);
}

void jvm_watch_owner_word(Jvm *jvm, uint64_t address)
{
    struct JvmThreads *threads = jvm->threads;
    for (size_t i = 0; i < MAX_WATCHED_LOCKS; i++)
        if (threads->watched[i] == address)
            return;
    if (!jvm->host->process->dump)
        threads->watched[threads->watch_count++ % MAX_WATCHED_LOCKS] = address;
}

JavaThread *jvm_thread_of(Jvm *jvm, Task *task)
{
    jvm_update_threads(jvm);
    JavaThread *thread = g_hash_table_lookup(jvm->threads->by_tid, GINT_TO_POINTER(task->tid));
    bool is_still = task->state != THREAD_RUNNING || task->process->dump;
    if (thread && !thread->is_current && is_still && task->fresh)
        thread->is_current = read_thread(jvm, thread, &(OwnerWords){0}) &&
                             is_on_own_stack(thread, task) && task_is_in_same_sleep(task);
    return thread;
}

JavaThread *jvm_thread_at(const Jvm *jvm, uint64_t address)
{
    return g_hash_table_lookup(jvm->threads->by_address, GSIZE_TO_POINTER(address));
}

JavaThread *jvm_thread_of_object(const Jvm *jvm, uint64_t object)
{
    uint64_t carrier = jvm_reference_field(jvm, object, "carrierThread");
    return jvm_thread_at(
        jvm, jvm_word(jvm, jvm_field_address(jvm, carrier ? carrier : object, "eetop")));
}

JavaThread *jvm_find_thread(const Jvm *jvm, bool (*test)(JavaThread *, const void *data),
                            const void *data)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, jvm->threads->by_address);
    for (void *thread; g_hash_table_iter_next(&iterator, NULL, &thread);)
        if (test(thread, data))
            return thread;
    return NULL;
}

uint64_t jvm_thread_object(const Jvm *jvm, const JavaThread *thread)
{
    return jvm_word(jvm, thread->object_slot);
}

const char *jvm_thread_name(const Jvm *jvm, uint64_t object)
{
    if (jvm->is_collecting || jvm->flags.zgc || jvm->flags.shenandoah)
        return NULL;
    g_autofree char *name = jvm_string(jvm, jvm_reference_field(jvm, object, "name"));
    return name && name[0] && jvm_heap_is_still(jvm) ? profile_string(jvm->host->profile, name)
                                                     : NULL;
}

bool jvm_lock_stack_has(const Jvm *jvm, JavaThread *thread, uint64_t object)
{
    if (thread->lock_count > 0 && thread->lock_collections != jvm->collections &&
        !jvm->is_collecting) {
        uint8_t buffer[MAX_THREAD_SIZE];
        size_t size = process_read_memory(jvm->host->process, thread->tid, thread->address, buffer,
                                          wanted_size(&jvm->layout));
        decode_lock_stack(jvm, bytes_of(buffer, size), thread);
    }
    for (unsigned i = 0; i < thread->lock_count; i++)
        if (thread->lock_stack[i] == object)
            return true;
    return false;
}
