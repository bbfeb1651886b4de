/*
 * The WaitGraph has a node for each thread of the target and of its peers, as they were when
 * sampling ended. A node says what kind of thing the thread waits for, for how long, and which
 * thread that depends on. The verdicts about waits are all read from it.
 */
#pragma once

#include "base/clock.h"
#include "findings/findings.h"
#include "profile/evidence.h"

/* A wait this long is no accident of timing, however short the look was. */
#define LONG_WAIT_NS (2 * NS_PER_SECOND)
/* A wait this long counts if it also lasted for the whole look. */
#define MIN_WAIT_NS (500 * NS_PER_MS)

/* In rising order of how well a thread explains why another process waits for its own. */
typedef enum {
    ROLE_PARKED,  /* on a condition, a signal or the like. Idle and forgotten look the same. */
    ROLE_UNKNOWN, /* in a poll, of descriptors that are not known */
    ROLE_JOIN,
    ROLE_AWAITS_WORK, /* on a listener, a client, a terminal or inotify */
    ROLE_TIMER,
    ROLE_FUTURE,
    ROLE_CHILD,
    ROLE_INPUT, /* from another process's pipe */
    ROLE_BARRIER,
    ROLE_LOCK,
    ROLE_WORKING,    /* it runs, or moves from one wait to another */
    ROLE_ANSWER,     /* on a connection that it made */
    ROLE_NAMED_LOCK, /* parked, but inside a function whose name says that it takes a lock */
    ROLE_KERNEL,     /* on a file, a device or anything else that the kernel does for it */
    ROLE_OUTPUT,     /* to a full pipe or socket */
    ROLE_STOPPED,
} Role;

/* Whether a thread with this role has work in hand, unlike one that is at rest or a timer. */
static inline bool role_is_mid_work(Role role)
{
    return role >= ROLE_FUTURE;
}

/* Whether it does nothing until something new happens. A timer goes on by itself. */
static inline bool role_is_at_rest(Role role)
{
    return role <= ROLE_AWAITS_WORK;
}

typedef struct WaitNode WaitNode;

typedef struct {
    pid_t pid;
    const Report *report;            /* the target's, or the peer's own */
    const ProcessEvidence *evidence; /* NULL if there is none, as in `top` */
    const Coroutines *coroutines;    /* NULL unless it is a Go program */
    GPtrArray *nodes;                /* WaitNode, for the threads that were there at the end */
    bool is_peer;
    bool is_child;        /* a peer that a process of the target has started */
    const Finding *alarm; /* a deadlock or hang that a peer's own report starts with; or NULL */
    Finding *finding;     /* the highest of the findings so far that a thread of it is stuck in */
} WaitProcess;

struct WaitNode {
    const Thread *thread;
    WaitProcess *process;
    const Sample *sample; /* its last if that has lasted, or else its most common one */
    Role role;
    const Channel *channel;                   /* the one that decided the role; or NULL */
    const Frame *lock_function, *lock_caller; /* for ROLE_NAMED_LOCK; the caller may be NULL */
    int64_t asleep_ns; /* for how long it had not run at the end; 0 if unknown */
    int64_t wakeups;
    bool is_present;  /* it is in the last snapshot */
    bool is_steady;   /* it was in `sample` nearly all the time, and at the end */
    bool is_still;    /* steady, and it has not run for LONG_WAIT_NS, or MIN_WAIT_NS and the look */
    bool is_trapped;  /* still, with no time limit, and all that could wake it are trapped too */
    bool is_reported; /* a finding has it already */
    WaitNode *next;   /* the thread that it waits for; NULL if that is not known */
    WaitNode *first_waiter, *next_waiter; /* a list of the nodes whose `next` is the same */
    WaitNode *initializer; /* for a static's guard or a once: the thread that must be inside it */
};

typedef struct {
    GPtrArray *nodes;     /* WaitNode: the target's first */
    GPtrArray *processes; /* WaitProcess: likewise */

    /* The rest is private to wait_graph.c. */
    GHashTable *by_tid, *by_pid, *by_thread;
    GPtrArray *peer_reports, *peer_findings;
} WaitGraph;

/* `report` must outlive the result. */
WaitGraph *wait_graph_new(const Report *report);
void wait_graph_free(WaitGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitGraph, wait_graph_free)

/* The node of any thread of the report. */
WaitNode *wait_graph_node(const WaitGraph *graph, const Thread *thread);
/* These find only what was there at the end, and otherwise return NULL. */
WaitNode *wait_graph_find_thread(const WaitGraph *graph, pid_t tid);
WaitProcess *wait_graph_find_process(const WaitGraph *graph, pid_t pid);

/* The threads or processes that could end the node's wait. `count` may be set to 0. */
const Holder *wait_node_holders(const WaitNode *node, unsigned *count);
/* Whether it runs the program's main function, which in Java is not the first thread's job. */
bool wait_node_is_main(const WaitNode *node);
/* Whether it is in a poll, with no evidence to say for what. That may be a request's answer. */
bool wait_node_is_in_unread_poll(const WaitNode *node);
/* Where the user's code waits. */
Site wait_node_site(const WaitNode *node);
/* For how long its wait has lasted. A connection's silence counts through timeouts that woke it. */
int64_t wait_node_age_ns(const WaitNode *node);
/* The thread that says most about the process. `waiter`, which waits for it, may be NULL. */
WaitNode *wait_process_speaker(const WaitProcess *process, const WaitNode *waiter);
/* The number of the process's threads that have this role. */
unsigned wait_process_count(const WaitProcess *process, Role role);
/* Whether it may catch a signal that controls a daemon. With no evidence, a live process may. */
bool wait_process_may_await_signals(const WaitProcess *process);
/* Whether the evidence shows a listener or an accepted connection. */
bool wait_process_is_server(const WaitProcess *process);
