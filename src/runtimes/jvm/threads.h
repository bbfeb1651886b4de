/* The VM's record of each thread that can run Java code, its JavaThread. */
#pragma once

#include "runtimes/jvm/walk.h"

enum {
    MAX_WATCHED_LOCKS = 8,
    LOCK_STACK_CAPACITY = 8,
};

/* Words in which locks record their owners, as they were at one thread's moment. */
typedef struct {
    uint64_t addresses[MAX_WATCHED_LOCKS], values[MAX_WATCHED_LOCKS];
    uint32_t collections;
    TimeRange read; /* from the read before a sample to the one after; one instant for a stop */
} OwnerWords;

/* What a sleeping thread wants. */
typedef struct {
    enum {
        WANTS_NOTHING,
        WANTS_MONITOR,      /* `address` is the ObjectMonitor */
        WANTS_SYNCHRONIZER, /* of java.util.concurrent; `address` is 0 until it could be read */
        WANTS_CLASS,        /* to be initialized; `address` is the InstanceKlass */
    } kind;
    uint64_t address, id, owner_word;
    uint32_t collections;     /* as of which the addresses in Java's heap hold */
    const char *name;         /* see ManagedLock */
    pid_t owner;              /* a sleeping thread that was proved to hold it; or 0 */
    unsigned owner_refreshes; /* that task's `refresh_count` then */
} WantedLock;

typedef struct {
    uint64_t address;
    pid_t tid;
    Range stack;
    uint64_t object_slot;                     /* holds the address of its java.lang.Thread */
    uint64_t owner_id;                        /* from Java 25, how a monitor names it */
    uint64_t lock_stack[LOCK_STACK_CAPACITY]; /* the objects whose monitors it holds, which may not
                                                 name it */
    unsigned lock_count;
    uint32_t lock_collections; /* as of which those addresses hold */
    const char *name;          /* as last read; may be NULL */

    uint64_t blocker_field; /* its Thread.parkBlocker, as of `blocker_collections`; or 0 */
    uint32_t blocker_collections;

    bool is_current;  /* the next four are of the moment of its task's stack */
    uint64_t blocker; /* the raw value of that field */
    JavaAnchor anchor;
    uint64_t pending_monitor, waiting_monitor;

    OwnerWords owner_words;
    WantedLock wanted;
    uint64_t last_owner_word; /* of the last lock that it was seen to want */
    unsigned listed_in;       /* an epoch */
} JavaThread;

struct JvmThreads *jvm_threads_new(void);
void jvm_threads_free(struct JvmThreads *threads);

/* Reads the VM's list of threads again if it has changed. That may free any JavaThread. */
void jvm_update_threads(Jvm *jvm);

/* For ManagedReader. It makes at most one system call. */
void jvm_capture_thread(Jvm *jvm, Task *task, ManagedRead how);
/* Has jvm_capture_thread read this word from now on, in place of the one watched longest. */
void jvm_watch_owner_word(Jvm *jvm, uint64_t address);

/* Updates the list, and makes a sleeping task's JavaThread current if it can. NULL if it has none.
 */
JavaThread *jvm_thread_of(Jvm *jvm, Task *task);
/* The one at that address, or that of a java.lang.Thread or of its carrier; NULL if none. */
JavaThread *jvm_thread_at(const Jvm *jvm, uint64_t address);
JavaThread *jvm_thread_of_object(const Jvm *jvm, uint64_t object);
/* The first for which `test` is true; NULL if none. */
JavaThread *jvm_find_thread(const Jvm *jvm, bool (*test)(JavaThread *, const void *data),
                            const void *data);

/* The thread's java.lang.Thread. See objects.h. */
uint64_t jvm_thread_object(const Jvm *jvm, const JavaThread *thread);
/* The name of a java.lang.Thread, as a string of the profile; NULL if it cannot be read now. */
const char *jvm_thread_name(const Jvm *jvm, uint64_t object);
/* Whether the object is on the thread's `lock_stack`, which is read again after a collection. */
bool jvm_lock_stack_has(const Jvm *jvm, JavaThread *thread, uint64_t object);
