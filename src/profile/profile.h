/*
 * A Profile is the record of what each thread was doing in each snapshot. Every source of samples
 * produces one, and every report reads one.
 *
 * A profile owns all that it points to. Strings, functions, stacks, waits and samples are interned,
 * so equal values have equal pointers. Strings are valid UTF-8, but they come from the target and
 * may hold control characters.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "profile/commands.h"
#include "profile/enums.h"
#include "profile/history.h"

typedef struct {
    const char *name;   /* module+offset if !has_symbol */
    const char *module; /* path; NULL for code that is in no file */
    const char *file;   /* where it is defined, which tells static functions apart; or NULL */
    bool has_symbol;
} Function;

/* The name of the frame that the kernel puts between a signal handler and what it interrupted. */
#define SIGNAL_FRAME_NAME "<signal handler called>"

/*
 * Module names for JIT-compiled code that belongs to no known file: the program's own code, the
 * runtime's library, and the runtime's stubs and wrappers.
 */
#define JIT_CODE "[jit]"
#define JIT_LIBRARY "[jit library]"
#define JIT_GLUE "[jit glue]"

/* The names of frames in JIT_GLUE that stand for others, which cannot be read. */
#define FROZEN_GAP_NAME "<frozen frames not shown>"
#define NATIVE_GAP_NAME "<native frames not shown>"
#define MOVED_GAP_NAME "<a function that could not be read>"

/* How the name of a frame begins that is matching a regular expression of JavaScript. */
#define REGEXP_PREFIX "RegExp /"

/* The module name of an innermost pseudo-frame that names the class of an allocated object. */
#define ALLOCATED_CLASS "[class]"
/* The module of a kernel frame. Its addresses are left out, since they would defeat KASLR. */
#define KERNEL_MODULE "[kernel]"
/* Stands for the name of a system call whose number a perf sample did not show. */
#define UNKNOWN_SYSCALL_NAME "unknown"

typedef struct Location Location;

/* One call, real or inlined. */
typedef struct {
    const Location *location;
    const Function *function;
    const char *file;   /* NULL if unknown */
    const char *source; /* the line's text; NULL if the source file is not available */
    unsigned line;      /* 0 if unknown */
    bool inlined;
    RuntimeKind runtime;
    bool is_foldable; /* see folding.h; profile_add_frame sets it */
} Frame;

/* An address that was found on a stack. */
struct Location {
    uint64_t address;        /* in one of the processes; see thread_address_of */
    const char *module;      /* its path; NULL for code that is in no file */
    uint64_t module_address; /* the same, as a virtual address of the module's ELF file */
    UnwindMethod unwound_by;
    bool may_hold_lock;  /* in Go: its function has locked a mutex on an earlier line */
    bool is_approximate; /* only its outermost function is certain, not lines or inlined calls */
    const char *callee;  /* the function that a call here names through the PLT or GOT; or NULL */
    const char *callee_module; /* the library that defines it; NULL if unknown */
    GArray *frames;            /* Frame, innermost first; at least one by the time a view runs */
};

/* The most locations that a stack in a file may have. */
enum {
    MAX_STACK_DEPTH = 16384,
};

/* A stack is a linked list from the innermost location outwards. Stacks share their tails. */
typedef struct Stack {
    const Location *location;
    const struct Stack *caller;
    /*
     * The function that the caller called by name, if a tail call or an ifunc led to a different
     * function; otherwise NULL.
     */
    const Frame *requested_callee;
} Stack;

/*
 * What a thread waits on, such as a lock or a file. Two objects can have the same name. A lock is
 * renamed after its variable once sampling is over.
 */
typedef struct {
    const char *name;
} WaitObject;

/*
 * The thread or process that a wait depends on: a lock's owner, the one being waited for, or the
 * other end of a pipe or socket. It need not be in the profile.
 */
typedef struct {
    pid_t pid;
    pid_t tid; /* 0 if it could be any of the process's threads */
    const char *program;
} Holder;

enum {
    MAX_HOLDERS = 8,
};

typedef enum {
    FLOW_NONE,
    FLOW_IN,
    FLOW_OUT,
} Flow;

/* The parts of an unobtainable wait's `detail` by which the findings choose their advice. */
#define DETAIL_FORKED "this process was forked"
#define DETAIL_DESTROYING "which it is destroying"
#define DETAIL_NOT_UNLOCKED "ended without unlocking it"

/* The `function` of a JVM's thread that is stopped with all the others, or waits for a class. */
#define SAFEPOINT_WAIT "a safepoint"
#define CLASS_INITIALIZER "the initializer of class"

typedef struct {
    WaitKind kind;
    const WaitObject *object;    /* NULL if there is none, or it is not known */
    const char *detail;          /* words that follow the object, such as "for 5 ms"; or NULL */
    const char *function;        /* the runtime's own name for the wait, as Queue.get; or NULL */
    const char *kernel_function; /* the wchan, for a wait inside the kernel; otherwise NULL */
    Flow flow;                   /* the direction of the I/O, if it waits on one descriptor */
    bool timed;                  /* a wait on a futex that has a deadline */
    bool is_private;      /* a wait on a futex that only a thread of the same process can wake */
    bool unobtainable;    /* the wait can never end, and `detail` says why */
    bool caused_by_pause; /* it began during the pause, which may have caused it */
    unsigned holder_count;
    Holder holders[MAX_HOLDERS];
} Wait;

typedef struct {
    unsigned depth; /* the index of its location in the stack; 0 is the innermost */
    unsigned call;  /* the index of its frame in that location */
    const char *name, *value;
} Argument;

/* What one thread was doing at one instant. */
struct Sample {
    const char *thread_name;
    const char *program;        /* the name of its process */
    const CommandLine *command; /* of its process, at that instant; NULL if unknown */
    ThreadState state;
    const char *syscall; /* NULL outside a system call */
    const Wait *wait;    /* NULL unless it is blocked on something known */
    const Stack *stack;  /* NULL if it could not be read */
    StackEnd stack_end;
    const Stack *kernel_stack; /* NULL outside the kernel, or if it could not be read */
    GBytes *arguments;         /* Argument, innermost first; NULL unless they were read */
    Collection collection;     /* the garbage collection that the thread is running */
    bool is_empty_poll;        /* in a non-blocking system call that found nothing to do */
    bool is_queued;            /* running, but in the run queue and not on a CPU */
    /* If queued or superseded: its last wait was probably a sleep, and not preemption. */
    bool is_waking;
    bool is_superseded;   /* running, while the thread's CpuSamples stood for its time on a CPU */
    bool is_in_same_turn; /* Node's event loop has not come round since the thread's last sample */
};

/* Consecutive snapshots that found a thread doing the same thing. */
typedef struct {
    unsigned first, count;
    const Sample *sample;
} Span;

typedef struct {
    pid_t pid, tid;
    unsigned part; /* which of the merged recordings it is from; IDs are unique only in one */
    GArray *spans; /* Span, in time order */
    /* The thread has not been on a CPU since this snapshot. Equal samples cannot prove that. */
    unsigned last_ran_in;
    GArray *counts;      /* ThreadCounts, in time order; empty if the source has none */
    GArray *sleeps;      /* Sleep, in time order; only those that were timed */
    GArray *cpu_samples; /* CpuSample, in time order */
    GArray *shifts;      /* ModuleShift (see shifts.h), in time order; NULL if it has none */
    bool has_ended;      /* set only by a live sampler, which will add nothing more to it */
} Thread;

typedef struct {
    int64_t time_ns;           /* since sampling began */
    int64_t pause_ns;          /* from the first interrupt to the last release */
    int64_t weight;            /* what it stands for, in the profile's unit */
    int64_t cumulative_weight; /* the weights up to and including this one; set by the profile */
    int64_t count; /* the samples that each of its threads stands for; 0 is taken for 1 */
    int64_t cumulative_count; /* those counts up to and including this one; set by the profile */
    int64_t skew_ns;          /* how far apart its threads were read; 0 if at one instant */
    bool torn;      /* its waits are not proved to have held together; only in old recordings */
    bool estimated; /* its bytes and count are scaled up from a sample window */
} Snapshot;

/* How often a function was entered, by all threads. */
typedef struct {
    const Location *entry; /* its last frame is the function's */
    uint64_t count;
    bool is_partial;     /* it may have been called before counting could begin */
    bool may_be_inlined; /* according to its debug information */
} CallCount;

/* The bytes of a heap that are in no live object. */
typedef struct {
    int64_t free;
    int64_t cached;     /* the part of `free` that is in per-thread caches */
    int64_t fragmented; /* the part between live objects, which cannot go back to the system */
} HeapSlack;

typedef struct Interned Interned;
typedef struct Evidence Evidence;

typedef struct {
    pid_t pid;
    const char *program;
    int64_t duration_ns;
    int64_t started_at_us; /* when the snapshots' clock began, in Unix time; 0 if unknown */
    Origin origin;
    Unit unit;      /* of every weight, even one whose name ends in _ns */
    int64_t period; /* what folded stacks counted for each sample, if not 1; otherwise 0 */
    unsigned part_count;
    /* For choosing random snapshots, so that a recording always shows the same ones. */
    uint32_t seed;
    const char *fatal_signal; /* in words, if the process crashed; otherwise NULL */
    pid_t fatal_tid;
    /* Exact counts of garbage collections between the first snapshot and the last; 0 if unknown. */
    uint64_t young_collections, old_collections;
    /* The longest pauses that a runtime has timed, which others may have exceeded; 0 if unknown. */
    int64_t longest_collection_ns, longest_safepoint_ns;
    bool total_unknown;   /* of allocations: the weights and counts are good only for shares */
    bool target_ended;    /* the target exited before sampling was due to end */
    HeapSlack slack;      /* only for a heap snapshot */
    GArray *call_counts;  /* CallCount */
    GArray *snapshots;    /* Snapshot, in time order */
    GPtrArray *threads;   /* Thread, in order of appearance */
    GPtrArray *processes; /* ProcessHistory, in order of appearance; empty if the source has none */
    GPtrArray *coroutine_logs; /* CoroutineLog (see coroutines.h), one for each Go program */
    GPtrArray *notes;          /* const char: caveats about how the profile was made */
    Evidence *evidence;        /* NULL if none was read, or if it would not fit the snapshots */
    bool is_peer;              /* it is part of the evidence of another profile */
    bool without_commands;     /* the command lines of recordings are not read into it */
    Interned *interned;
} Profile;

/* Returns an empty profile. */
Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Interns `text`, with invalid UTF-8 replaced. NULL stays NULL. */
const char *profile_string(Profile *profile, const char *text);

/* These intern a value. Its strings may be temporary; its other pointers must be the profile's. */
const Function *profile_function(Profile *profile, Function function);
const Stack *profile_stack(Profile *profile, const Location *location, const Stack *caller);
const Wait *profile_wait(Profile *profile, Wait wait);
const Sample *profile_sample(Profile *profile, Sample sample);
const CommandLine *profile_command(Profile *profile, const char *program, const char *text);

/* Gives each command line its `brief`. Call it again when more have been added. */
void profile_shorten_commands(Profile *profile);

/* Interns an array of Argument, whose strings must be the profile's. */
GBytes *profile_arguments(Profile *profile, const GArray *arguments);

/* Returns the object for the key `identity`, and creates it with `name` if the key is new. */
WaitObject *profile_wait_object(Profile *profile, const char *identity, const char *name);

unsigned profile_count_distinct_samples(const Profile *profile);

/*
 * Removes the waits that `is_unwanted` picks, and the samples that have them, none of which may be
 * in a span. Returns them in a new array, which frees them.
 */
GPtrArray *profile_remove_waits(Profile *profile, bool (*is_unwanted)(const Wait *, void *),
                                void *data);

/* Adds a location with no frames yet: names can wait until sampling is over. */
Location *profile_add_location(Profile *profile, uint64_t address, const char *module,
                               uint64_t module_address, UnwindMethod unwound_by);
/* Appends the next outer frame to `location`. The frame's strings may be temporary. */
void profile_add_frame(Profile *profile, Location *location, Frame frame);

/* Adds a location that is only a name, such as a type's. */
const Location *profile_add_label(Profile *profile, const char *name, const char *module);

/*
 * Interns a function for code at `location` that has no symbol. Its name is module+`start`, where
 * `start` is the function's address in the module, or the bare address if there is no module.
 */
const Function *profile_nameless_function(Profile *profile, const Location *location,
                                          uint64_t start);
/* Sets each stack's `requested_callee`, once every location has its frames. */
void profile_link_calls(Profile *profile);

/* Adds a thread. It must be put into a snapshot before the profile is read. */
Thread *profile_add_thread(Profile *profile, pid_t pid, pid_t tid);
ProcessHistory *profile_add_process(Profile *profile, pid_t pid);
/* Appends a snapshot, and fills in its cumulative members. */
void profile_add_snapshot(Profile *profile, Snapshot snapshot);
/* Puts `thread` into the newest snapshot. That takes no memory if its sample has not changed. */
void profile_add_sample(Profile *profile, Thread *thread, const Sample *sample);
/* Puts `thread` into the snapshots of `span`, which must come after all its other spans. */
void thread_add_span(Thread *thread, Span span);
/* Adds a note, unless the profile has it already. */
void profile_add_note(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Keeps only the snapshots in `indexes` (unsigned, ascending, at least one), and divides the total
 * weight equally among them. Drops every thread that is in none of them.
 */
void profile_keep_snapshots(Profile *profile, const GArray *indexes);

/* Drops the snapshots outside [from_ns, to_ns], and every thread that is in none of the rest. */
void profile_keep_window(Profile *profile, int64_t from_ns, int64_t to_ns);

/* Puts the threads back in their order of appearance. */
void profile_sort_threads(Profile *profile);

/* Whether snapshots with this origin and unit can be merged into the profile. */
bool profile_can_merge(const Profile *profile, Origin origin, Unit unit);
/* The error message for a file that cannot be merged. It follows the file's name. */
#define PROFILE_CANNOT_MERGE                                                                       \
    "does not measure the same thing as the files before it\nReport on it apart."

/* Whether the snapshots are instants in time, unlike folded stacks and bytes, which are sums. */
bool profile_has_timeline(const Profile *profile);
/* Whether any snapshot is `estimated`. */
bool profile_is_estimated(const Profile *profile);

/* Returns the snapshot at `index`, which must exist. */
const Snapshot *profile_snapshot(const Profile *profile, unsigned index);
/* The index of the last snapshot that is not later than `time_ns`; 0 if there is none. */
unsigned profile_snapshot_at(const Profile *profile, int64_t time_ns);
/* How many snapshots are earlier than `time_ns`. The profile must have one. */
unsigned profile_snapshots_before(const Profile *profile, int64_t time_ns);
/* The thread that is shown at the moment of the fatal signal, as in a core; otherwise 0. */
pid_t profile_crashing_tid(const Profile *profile);

static inline bool snapshot_is_one_instant(const Snapshot *snapshot)
{
    return !snapshot->torn && snapshot->skew_ns == 0;
}

/* The total weight of a span's snapshots. */
int64_t profile_span_weight(const Profile *profile, const Span *span);
/* The total weight of all snapshots. */
int64_t profile_weight(const Profile *profile);
/* The number of samples that a span's snapshots stand for. */
int64_t profile_span_count(const Profile *profile, const Span *span);
/*
 * The number of statistically independent samples in a span, or in the whole profile. A snapshot is
 * one, except that a line of folded stacks is as many as its count.
 */
uint64_t profile_span_trials(const Profile *profile, const Span *span);
uint64_t profile_trials(const Profile *profile);
/* What `thread` was doing in a snapshot; NULL if it did not exist then. */
const Sample *thread_sample_at(const Thread *thread, unsigned snapshot);
/* The difference between the thread's last counts and its first; zeros if it has none. */
ThreadCounts thread_counts_change(const Thread *thread);
/* For how long the thread had not run at that snapshot; -1 if it is running or that is unknown. */
int64_t profile_asleep_ns(const Profile *profile, const Thread *thread, unsigned snapshot);
/* The last process to have had the thread's process ID; NULL if none did. */
const ProcessHistory *profile_process_of(const Profile *profile, const Thread *thread);
/* The sum over the processes of that part; NULL unless descendants were sampled. */
const ProcessHistory *profile_total(const Profile *profile, unsigned part);
/* A key for a hash table, from the ID of a thread or process in that part of the profile. */
static inline void *thread_key(unsigned part, pid_t id)
{
    return (void *)((uintptr_t)(part + 1) << 32 | (uint32_t)id);
}
static inline bool thread_is_main(const Thread *thread)
{
    return thread->tid == thread->pid;
}
static inline bool sample_is_on_cpu(const Sample *sample)
{
    return sample->state == THREAD_RUNNING && !sample->is_queued;
}
/* Whether the sample has a wait of a kind for which wait_kind_is_for_work is true. */
bool sample_awaits_work(const Sample *sample);
/* A new array of the stack's frames (const Frame), innermost first. `stack` may be NULL. */
GPtrArray *stack_all_frames(const Stack *stack);
/* The same without those that are folded away: see folding.h. */
GPtrArray *stack_frames(const Stack *stack);
/* Whether it is in a page fault of its own code, and not of a system call. */
bool sample_is_in_page_fault(const Sample *sample);
/* Its `kernel_stack`; NULL in an interrupt, which is not the thread's doing and is often ours. */
const Stack *sample_kernel_stack(const Sample *sample);
/* As stack_frames for a sample, with the frames in the kernel first if `with_kernel`. */
GPtrArray *sample_frames(const Sample *sample, bool with_kernel);
bool frame_is_in_kernel(const Frame *frame);

/*
 * Returns a new array that is parallel to stack_all_frames. Each element is an array of that
 * frame's arguments (const Argument), or NULL if the frame has none.
 */
GPtrArray *sample_arguments(const Sample *sample);
/* The last part of the module's path; NULL for code that is in no file. */
const char *function_module_name(const Function *function);
