/*
 * The model that every source produces and every view reads.
 *
 * A profile owns all that it points to. Strings, functions, stacks, waits and samples are
 * interned, so equal ones are one pointer. Strings are valid UTF-8, but they come from the
 * target and may hold control characters.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "profile/terms.h"

typedef struct {
    const char *name;   /* module+offset if !has_symbol */
    const char *module; /* path; NULL for code that is in no file */
    const char *file;   /* where it is defined, which tells static functions apart; or NULL */
    bool has_symbol;
} Function;

/* The name of the frame that the kernel puts between a signal handler and what it interrupted. */
#define SIGNAL_FRAME_NAME "<signal handler called>"

/* The modules of code that was compiled at run time from no known file. */
#define JIT_CODE "[jit]"
#define JIT_LIBRARY "[jit library]"
#define JIT_GLUE "[jit glue]"

/* The module of an innermost frame that is no function, but the class of what was allocated. */
#define ALLOCATED_CLASS "[class]"

typedef struct Location Location;

/* One call, real or inlined. */
typedef struct {
    const Location *location;
    const Function *function;
    const char *file;   /* NULL if unknown */
    const char *source; /* the line's text; NULL if the file is not at hand */
    unsigned line;      /* 0 if unknown */
    bool inlined;
} Frame;

/* An address that was found on a stack. */
struct Location {
    uint64_t address;
    const char *module;      /* its path; NULL for code that is in no file */
    uint64_t module_address; /* as the module's own symbols count */
    UnwindMethod unwound_by;
    const char *callee; /* the function of another module that a call here asks for; or NULL */
    GArray *frames;     /* Frame, innermost first; at least one by the time a view runs */
};

/* The most locations that a stack in a file may have. */
enum {
    DEEPEST_STACK = 16384,
};

/* Stacks share their outer parts. */
typedef struct Stack {
    const Location *location;
    const struct Stack *caller;
    /* The function that the caller asked for, if a tail call or an ifunc led to another; or NULL.
     */
    const Frame *asked_for;
} Stack;

/* A lock, a file or the like. Two can share a name, and a lock gets its own after sampling. */
typedef struct {
    const char *name;
} WaitObject;

/* Who has a lock, or is being waited for, or is at the other end. It need not be in the profile. */
typedef struct {
    pid_t pid;
    pid_t tid; /* 0 if it could be any of the process's threads */
    const char *program;
} Holder;

enum {
    MOST_HOLDERS = 8,
};

typedef enum {
    FLOW_NONE,
    FLOW_IN,
    FLOW_OUT,
} Flow;

typedef struct {
    WaitKind kind;
    const WaitObject *object;    /* NULL if there is none, or it is not known */
    const char *detail;          /* words that follow the object, such as "for 5 ms"; or NULL */
    const char *kernel_function; /* for a wait that is in the kernel's hands; otherwise NULL */
    Flow flow;                   /* the way that data would go, if it waits on one descriptor */
    bool timed;                  /* a wait on a futex that has a deadline */
    bool hopeless;               /* the lock can never be had, and `detail` says why */
    bool provoked;               /* it began in the pause, which may have caused it */
    unsigned holder_count;
    Holder holders[MOST_HOLDERS];
} Wait;

typedef struct {
    unsigned depth; /* of its location in the stack, from the innermost */
    unsigned call;  /* of its frame in that location */
    const char *name, *value;
} Argument;

/* What one thread was doing at one instant. */
typedef struct {
    const char *thread_name;
    const char *program; /* the name of its process */
    ThreadState state;
    const char *syscall; /* NULL outside one */
    const Wait *wait;    /* NULL unless it is blocked on something known */
    const Stack *stack;  /* NULL if it could not be read */
    StackEnd stack_end;
    GBytes *arguments;     /* Argument, innermost first; NULL unless they were read */
    Collection collection; /* that it is carrying out */
    bool polled_in_vain;   /* its system call would not wait, and found nothing to do */
} Sample;

/* Consecutive snapshots that found a thread doing the same thing. */
typedef struct {
    unsigned first, count;
    const Sample *sample;
} Span;

typedef struct {
    pid_t pid, tid;
    unsigned part; /* which of several merged recordings has it; IDs mean nothing across them */
    GArray *spans; /* Span, in time order */
    unsigned still_since; /* it has not run after this snapshot, which equal samples cannot show */
} Thread;

typedef struct {
    int64_t time_ns;    /* since sampling began */
    int64_t pause_ns;   /* from the first interrupt to the last release */
    int64_t weight_ns;  /* the stretch of wall-clock time that it stands for */
    int64_t covered_ns; /* the weights up to and including this one; set by the profile */
    int64_t count;      /* the samples that each of its threads stands for; 0 is taken for 1 */
    int64_t counted;    /* those counts up to and including this one; set by the profile */
    bool torn;          /* its threads could not be proved to be from one instant */
    bool estimated;     /* its bytes and count are scaled up from a short watch */
} Snapshot;

/* How often a function was entered, by all threads. */
typedef struct {
    const Location *entry; /* its last frame is the function's */
    uint64_t count;
    bool is_partial;     /* it may have been called before counting could begin */
    bool may_be_inlined; /* so says its debug information */
} CallCount;

/* The bytes of a heap that are in no live object. */
typedef struct {
    int64_t free;
    int64_t cached;     /* of those, the ones that only one thread can use */
    int64_t fragmented; /* and the ones that lie between objects, so the system cannot have them */
} HeapSlack;

typedef struct Interned Interned;

typedef struct {
    pid_t pid;
    const char *program;
    int64_t duration_ns;
    Origin origin;
    Unit unit; /* of every weight, whatever its name says */
    unsigned part_count;
    uint32_t seed; /* for drawing snapshots, so that a recording shows the same ones each time */
    const char *fatal_signal; /* in words, if that is what made the core; otherwise NULL */
    pid_t fatal_tid;
    /* Exact, between the first snapshot and the last; or 0. */
    uint64_t young_collections, old_collections;
    bool target_ended;   /* before sampling would have */
    HeapSlack slack;     /* of a census */
    GArray *call_counts; /* CallCount */
    GArray *snapshots;   /* Snapshot, in time order */
    GPtrArray *threads;  /* Thread, in order of appearance */
    GPtrArray *notes;    /* const char: what a reader must know about how it was made */
    Interned *interned;
} Profile;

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

/* The same for an array of Argument, whose strings must be the profile's. */
GBytes *profile_arguments(Profile *profile, const GArray *arguments);

/* Returns the one object for `identity`, which is called `name` if it is new. */
WaitObject *profile_wait_object(Profile *profile, const char *identity, const char *name);

/* Adds a location with no frames yet: names can wait until sampling is over. */
Location *profile_add_location(Profile *profile, uint64_t address, const char *module,
                               uint64_t module_address, UnwindMethod unwound_by);
/* Appends the next outer frame to `location`. The frame's strings may be temporary. */
void profile_add_frame(Profile *profile, Location *location, Frame frame);

/* Adds a location that is only a name, such as a type's. */
const Location *profile_add_label(Profile *profile, const char *name, const char *module);

/* The function for code there that has no symbol, and that starts at `start` in its module. */
const Function *profile_nameless_function(Profile *profile, const Location *location,
                                          uint64_t start);
/* Sets each stack's `asked_for`, once every location has its frames. */
void profile_link_calls(Profile *profile);

/* The thread must be put into a snapshot before the profile is read. */
Thread *profile_add_thread(Profile *profile, pid_t pid, pid_t tid);
void profile_add_snapshot(Profile *profile, Snapshot snapshot);
/* Puts `thread` into the newest snapshot. That takes no memory if its sample has not changed. */
void profile_add_sample(Profile *profile, Thread *thread, const Sample *sample);
/* Puts it into the snapshots of `span`, which must come after all that it is in. */
void thread_add_span(Thread *thread, Span span);
/* Adds a note, unless the profile has it already. */
void profile_add_note(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Drops every snapshot but those in `indexes` (unsigned, ascending, at least one), which share the
 * whole weight equally, and every thread that is in none of them.
 */
void profile_keep_snapshots(Profile *profile, const GArray *indexes);

/* Drops the snapshots outside [from_ns, to_ns], and every thread that is in none of the rest. */
void profile_keep_window(Profile *profile, int64_t from_ns, int64_t to_ns);

/* Puts the threads back in their order of appearance. */
void profile_sort_threads(Profile *profile);

/* Whether snapshots of that sort can be added to its own. */
bool profile_can_merge(const Profile *profile, Origin origin, Unit unit);
/* Words to follow the name of a file whose snapshots cannot. */
#define PROFILE_CANNOT_MERGE                                                                       \
    "does not measure the same thing as the files before it\nReport on it apart."

/* Whether its snapshots are moments in the life of threads, and not only sums. */
bool profile_has_moments(const Profile *profile);
/* Whether any of its figures is scaled up. */
bool profile_is_estimated(const Profile *profile);

const Snapshot *profile_snapshot(const Profile *profile, unsigned index);
/* The wall-clock time that a span's snapshots stand for. */
int64_t profile_span_weight(const Profile *profile, const Span *span);
/* The same for all the snapshots. */
int64_t profile_weight(const Profile *profile);
/* The samples that a span's snapshots stand for. */
int64_t profile_span_count(const Profile *profile, const Span *span);
/* How many independent draws they are. A line of folded stacks sums up many. */
uint64_t profile_span_trials(const Profile *profile, const Span *span);
uint64_t profile_trials(const Profile *profile);
/* What `thread` was doing in a snapshot; NULL if it did not exist then. */
const Sample *thread_sample_at(const Thread *thread, unsigned snapshot);
/* A key for a hash table, from the ID of a thread or process in that part of the profile. */
static inline void *thread_key(unsigned part, pid_t id)
{
    return (void *)((uintptr_t)(part + 1) << 32 | (uint32_t)id);
}
/* Whether it is waiting as a thread with nothing to do would. */
bool sample_awaits_work(const Sample *sample);
/* A new array of the stack's frames (const Frame), innermost first. `stack` may be NULL. */
GPtrArray *stack_frames(const Stack *stack);
/* For each of those frames, a new array of its arguments (const Argument), or NULL if it has none.
 */
GPtrArray *sample_arguments(const Sample *sample);
/* The last part of the module's path; NULL for code that is in no file. */
const char *function_module_name(const Function *function);
/* Whether the file is where the system's packages put theirs. */
bool path_is_packaged(const char *path);
