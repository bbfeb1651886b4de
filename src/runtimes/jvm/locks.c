#include "runtimes/jvm/locks.h"

#include "runtimes/jvm/methods.h"
#include "runtimes/jvm/objects.h"
#include "runtimes/jvm/threads.h"

/* An owner that is seen twice within this time is taken to have held the lock in between. */
#define MAX_READ_GAP_NS (50 * NS_PER_US)

enum {
    ANONYMOUS_OWNER = 1,
    MAX_IDS = 1 << 16,
};

typedef struct {
    pid_t tid;      /* 0 if unknown */
    bool is_proved; /* to have held it at the instant; otherwise only a moment later */
    const char *ended_name;
} Owner;

struct JvmLocks {
    /*
     * Objects move, so a lock goes by the address at which it was first seen. This has that for
     * each synchronizer since the last collection. Sleeping waiters carry it over.
     */
    GHashTable *ids;
    uint32_t collections;
    GHashTable *owners; /* Owner, by owner word, for one epoch */
    unsigned epoch;
};

struct JvmLocks *jvm_locks_new(void)
{
    struct JvmLocks locks = {.ids = g_hash_table_new(NULL, NULL),
                             .owners = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&locks, sizeof locks);
}

void jvm_locks_free(struct JvmLocks *locks)
{
    g_hash_table_unref(locks->ids);
    g_hash_table_unref(locks->owners);
    g_free(locks);
}

uint64_t jvm_monitor_object(const Jvm *jvm, uint64_t monitor)
{
    uint64_t value = jvm_word(jvm, monitor + jvm->layout.monitor.object);
    return jvm->layout.version >= 17 ? jvm_word(jvm, value) : value;
}

static const char *lock_name(const Jvm *jvm, const char *class_name, uint64_t id)
{
    g_autofree char *name = g_strdup_printf(
        "%s%s0x%" G_GINT64_MODIFIER "x", class_name ? class_name : "", class_name ? "@" : "", id);
    return profile_string(jvm->host->profile, name);
}

static uint64_t synchronizer_id(const Jvm *jvm, uint64_t object, uint64_t known)
{
    struct JvmLocks *locks = jvm->locks;
    if (locks->collections != jvm->collections || g_hash_table_size(locks->ids) == MAX_IDS)
        g_hash_table_remove_all(locks->ids);
    locks->collections = jvm->collections;
    uint64_t id =
        known ? known : GPOINTER_TO_SIZE(g_hash_table_lookup(locks->ids, GSIZE_TO_POINTER(object)));
    id = id ? id : object;
    g_hash_table_insert(locks->ids, GSIZE_TO_POINTER(object), GSIZE_TO_POINTER(id));
    return id;
}

/* A thread that reacquires its lock after Condition.await is still parked on the condition. */
static void locate_synchronizer(const Jvm *jvm, Task *waiter, JavaThread *thread)
{
    WantedLock *wanted = &thread->wanted;
    if ((wanted->address && wanted->collections == jvm->collections) || jvm->flags.zgc ||
        jvm->flags.shenandoah)
        return;
    /* A short wait may be over by now, so the field is read along with the stack from then on. */
    bool was_captured = thread->blocker && thread->blocker_collections == jvm->collections;
    uint64_t field = jvm_field_address(jvm, jvm_thread_object(jvm, thread), "parkBlocker");
    uint64_t object =
        jvm_decode_reference(jvm, was_captured ? thread->blocker : jvm_word(jvm, field));
    thread->blocker = 0;
    uint64_t outer = jvm_reference_field(jvm, object, "this$0");
    object = jvm_field_address(jvm, outer, "exclusiveOwnerThread") ? outer : object;
    uint64_t word = jvm_field_address(jvm, object, "exclusiveOwnerThread");
    wanted->address = wanted->owner_word = 0;
    thread->blocker_field = jvm_heap_is_still(jvm) ? field : 0;
    thread->blocker_collections = jvm->collections;
    if (!object || !thread->blocker_field || !(was_captured || task_is_in_same_sleep(waiter)))
        return;
    uint64_t id = synchronizer_id(jvm, object, wanted->id);
    wanted->address = object;
    wanted->id = id;
    wanted->owner_word = word;
    wanted->collections = jvm->collections;
    wanted->name = lock_name(jvm, NULL, id);
}

/* An ObjectMonitor stays where it is for as long as any thread waits for it. */
static void locate_monitor(const Jvm *jvm, WantedLock *wanted)
{
    wanted->owner_word = wanted->address + jvm->layout.monitor.owner;
    if (wanted->name)
        return;
    g_autofree char *name = jvm_class_of(jvm, jvm_monitor_object(jvm, wanted->address));
    if (jvm->flags.zgc || jvm->flags.shenandoah)
        wanted->name = lock_name(jvm, NULL, wanted->address);
    else if (name && jvm_heap_is_still(jvm))
        wanted->name = lock_name(jvm, name, wanted->address);
}

static void locate_class(const Jvm *jvm, WantedLock *wanted)
{
    g_autofree char *name = wanted->name ? NULL : jvm_class_name(jvm, wanted->address);
    if (name)
        wanted->name = profile_string(jvm->host->profile, name);
    wanted->owner_word = wanted->address + jvm->layout.klass.initializer;
}

typedef struct {
    const Jvm *jvm;
    const WantedLock *wanted;
    uint64_t value;  /* of its owner word */
    uint64_t object; /* of a monitor */
} Question;

/*
 * Up to Java 21 a monitor's owner is a JavaThread or an address on its stack, and later an ID. One
 * that was locked before it had an ObjectMonitor may be anonymous.
 */
static bool owns(JavaThread *thread, const void *data)
{
    const Question *question = data;
    const Jvm *jvm = question->jvm;
    uint64_t value = question->value, monitor = question->wanted->address;
    if (question->wanted->kind == WANTS_SYNCHRONIZER)
        return jvm_thread_of_object(jvm, jvm_decode_reference(jvm, value)) == thread;
    if (value == ANONYMOUS_OWNER && thread->lock_count > 0)
        return jvm_lock_stack_has(jvm, thread, question->object);
    if (value == ANONYMOUS_OWNER && jvm->layout.monitor.stack_locker)
        value = jvm_word(jvm, monitor + jvm->layout.monitor.stack_locker);
    return value && (value == thread->address || value == thread->owner_id ||
                     (value >= thread->stack.start && value < thread->stack.end));
}

/* Sets `value` to what the thread saw in the owner word at its own moment, if it looked. */
static bool find_seen_value(const JavaThread *thread, Question *question)
{
    const OwnerWords *words = &thread->owner_words;
    if (question->wanted->kind == WANTS_SYNCHRONIZER &&
        words->collections != question->jvm->collections)
        return false;
    for (size_t i = 0; i < MAX_WATCHED_LOCKS; i++) {
        if (words->addresses[i] == question->wanted->owner_word) {
            question->value = words->values[i];
            return true;
        }
    }
    return false;
}

static bool saw_itself_as_owner(JavaThread *thread, const void *data)
{
    Question question = *(const Question *)data;
    return find_seen_value(thread, &question) && question.value && owns(thread, &question);
}

typedef struct {
    const Process *process;
    const JavaThread *owner;
    uint64_t owner_word;
    int64_t since;
} Release;

static bool is_woken_waiter(JavaThread *thread, const void *data)
{
    const Release *release = data;
    /* A waiter that is woken before its lock is located leaves that unknown. */
    bool is_unknown = thread->wanted.kind != WANTS_NOTHING && !thread->wanted.owner_word;
    if (thread == release->owner || (thread->last_owner_word != release->owner_word && !is_unknown))
        return false;
    Task *task = process_task(release->process, thread->tid);
    return task && task_is_alive(task) &&
           (task->state == THREAD_RUNNING || task->valid.from > release->since ||
            !task_was_not_woken(task));
}

/*
 * An owner may release its lock and take it again between two reads. But a release wakes a waiter,
 * unless one is awake already. So it has not, if all of them have slept `since` that time.
 */
static bool may_have_released(const Jvm *jvm, const WantedLock *wanted, const JavaThread *owner,
                              int64_t since)
{
    Release release = {jvm->host->process, owner, wanted->owner_word, since};
    return jvm_find_thread(jvm, is_woken_waiter, &release) != NULL;
}

static bool held_at_its_sample(const Jvm *jvm, const WantedLock *wanted, const JavaThread *owner)
{
    TimeRange read = owner->owner_words.read;
    return read.until - read.from <= MAX_READ_GAP_NS ||
           !may_have_released(jvm, wanted, owner, read.from);
}

/* Thread.eetop is cleared when a thread ends. A virtual thread never has one. */
static const char *name_if_ended(const Jvm *jvm, uint64_t object)
{
    uint64_t field = jvm_field_address(jvm, object, "eetop");
    if (!field || jvm_word(jvm, field) || jvm_field_address(jvm, object, "carrierThread"))
        return NULL;
    const char *name = jvm_thread_name(jvm, object);
    return name ? name : "";
}

/* A word that is read after the pause shows who owned the lock at the instant if that one slept. */
static Owner find_owner(Jvm *jvm, const WantedLock *wanted)
{
    const Process *process = jvm->host->process;
    Question question = {jvm, wanted, jvm_word(jvm, wanted->owner_word),
                         wanted->kind == WANTS_MONITOR ? jvm_monitor_object(jvm, wanted->address)
                                                       : 0};
    uint64_t object =
        wanted->kind == WANTS_SYNCHRONIZER ? jvm_decode_reference(jvm, question.value) : 0;
    const JavaThread *thread = wanted->kind == WANTS_SYNCHRONIZER
                                   ? jvm_thread_of_object(jvm, object)
                                   : jvm_find_thread(jvm, owns, &question);
    Task *task = thread ? process_task(process, thread->tid) : NULL;
    if (task && (process->dump || (task->state != THREAD_RUNNING && task_is_in_same_sleep(task))))
        return (Owner){task->tid, true, NULL};
    jvm_watch_owner_word(jvm, wanted->owner_word);
    const JavaThread *seen = jvm_find_thread(jvm, saw_itself_as_owner, &question);
    if (seen)
        return (Owner){held_at_its_sample(jvm, wanted, seen) ? seen->tid : 0, true, NULL};
    if (!task)
        return (Owner){.ended_name = name_if_ended(jvm, object)};
    bool is_likely = task->state == THREAD_RUNNING && !find_seen_value(thread, &question) &&
                     !may_have_released(jvm, wanted, thread, task->valid.from);
    return (Owner){.tid = is_likely ? task->tid : 0};
}

static Owner owner_of(Jvm *jvm, const WantedLock *wanted)
{
    struct JvmLocks *locks = jvm->locks;
    if (locks->epoch != jvm->epoch)
        g_hash_table_remove_all(locks->owners);
    locks->epoch = jvm->epoch;
    const Owner *known = g_hash_table_lookup(locks->owners, GSIZE_TO_POINTER(wanted->owner_word));
    if (known)
        return *known;
    Owner owner = find_owner(jvm, wanted);
    bool needs_objects =
        wanted->kind == WANTS_SYNCHRONIZER || jvm_word(jvm, wanted->owner_word) == ANONYMOUS_OWNER;
    if (needs_objects && !jvm_heap_is_still(jvm))
        owner = (Owner){0};
    g_hash_table_insert(locks->owners, GSIZE_TO_POINTER(wanted->owner_word),
                        g_memdup2(&owner, sizeof owner));
    return owner;
}

/* An owner that has not run since it was proved is the owner still. */
static const Task *sleeping_owner(const Process *process, const WantedLock *wanted)
{
    const Task *task = wanted->owner ? process_task(process, wanted->owner) : NULL;
    return task && task_is_alive(task) && task->state != THREAD_RUNNING &&
                   task->refresh_count == wanted->owner_refreshes
               ? task
               : NULL;
}

ManagedLock jvm_read_lock(Jvm *jvm, Task *waiter)
{
    JavaThread *thread = jvm_thread_of(jvm, waiter);
    if (!thread || thread->wanted.kind == WANTS_NOTHING)
        return (ManagedLock){0};
    WantedLock *wanted = &thread->wanted;
    if (wanted->kind == WANTS_SYNCHRONIZER)
        locate_synchronizer(jvm, waiter, thread);
    else if (wanted->kind == WANTS_MONITOR)
        locate_monitor(jvm, wanted);
    else
        locate_class(jvm, wanted);
    thread->last_owner_word = wanted->owner_word ? wanted->owner_word : thread->last_owner_word;
    const Task *task = sleeping_owner(waiter->process, wanted);
    if (task)
        return (ManagedLock){task, wanted->name, NULL};
    Owner owner = wanted->owner_word ? owner_of(jvm, wanted) : (Owner){0};
    if ((owner.tid || owner.ended_name) && !owner.is_proved && !task_is_in_same_sleep(waiter))
        owner = (Owner){0};
    task = owner.tid && owner.tid != waiter->tid ? process_task(waiter->process, owner.tid) : NULL;
    wanted->owner = task && owner.is_proved && task->state != THREAD_RUNNING ? task->tid : 0;
    wanted->owner_refreshes = task ? task->refresh_count : 0;
    return (ManagedLock){task, wanted->name, owner.ended_name};
}
