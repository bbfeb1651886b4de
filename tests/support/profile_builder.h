/*
 * A ProfileBuilder writes a Profile by hand, so that analysis and findings can be tested exactly
 * and with no process to sample. Write one thread after another, each as spans in time order:
 *
 *     g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
 *     add_thread(app, 101, "worker");
 *     add_span(app, 30, "spin work.c:12 < main main.c:5");
 *     add_span(app, 70, "log_line log.c:9 < main main.c:6", .wait = "mutex", .holder = 102);
 *     const Report *report = build_report(app);
 *
 * Every thread starts at snapshot 0, so the threads run side by side. Snapshots are 10 ms apart.
 *
 * A stack is its frames, innermost first, with " < " between them. A frame is
 *
 *     NAME [FILE:LINE] [in MODULE] [calls CALLEE] [inlined] [guessed]
 *
 *     NAME     may have spaces. One such as 0x1a40 is code with no symbol, at that offset.
 *     FILE     makes it a frame of Python's, Java's or V8's if it ends in .py, .java or shop.js.
 *     MODULE   is /opt/app/app if left out, and no file if "none". A bare name is in /usr/lib.
 *     CALLEE   is the function of another module that the call instruction asks for.
 *     inlined  means that the frame was inlined into the next one.
 *     guessed  means that the unwinder found the frame by scanning the stack, or for a runtime's
 *              frame that it is approximate.
 *
 * Frames that are written alike have one address. To support a new member of the model, add it to
 * the `Spec` below that it belongs to, with 0 as its default, and copy it in profile_builder.c.
 */
#pragma once

#include "findings/findings.h"

enum {
    APP_PID = 100, /* of the process "app", which has the threads until add_process is called */
};
#define SNAPSHOT_NS (10 * NS_PER_MS)

/* A test may set `options`, and whatever the functions below leave out in `profile`. */
typedef struct {
    Profile *profile;
    ReportOptions options;

    /* The rest is private. */
    GArray *snapshots;     /* Snapshot; they go into the profile when it is built */
    GHashTable *locations; /* Location, by the text of its frames */
    pid_t pid;
    const char *program, *command, *thread_name;
    Thread *thread;
    unsigned next_snapshot; /* of `thread` */
    bool is_built;
    Report *report;
    GPtrArray *findings;
} ProfileBuilder;

/* The unit of the weights is the usual one for `origin`. */
ProfileBuilder *builder_new(Origin origin);
void builder_free(ProfileBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileBuilder, builder_free)

/* The threads that are added next belong to this process. */
void add_process(ProfileBuilder *builder, pid_t pid, const char *program);

/* Gives that process a command line, which must outlive the builder. */
void set_command(ProfileBuilder *builder, const char *command);

typedef struct {
    const char *name;
    unsigned start; /* the first snapshot that has it */
    unsigned part;  /* of a profile that merges several recordings */
} ThreadSpec;

/* add_thread(builder, tid, name, ...): the spans that are added next belong to this thread. */
#define add_thread(builder, tid, ...)                                                              \
    add_thread_spec(builder, tid, (ThreadSpec){.name = __VA_ARGS__})
void add_thread_spec(ProfileBuilder *builder, pid_t tid, ThreadSpec spec);

typedef struct {
    /* The sample. */
    const char *stack; /* NULL if it could not be read */
    StackEnd stack_end;
    ThreadState state;   /* by default running, or sleeping if it has a wait */
    const char *syscall; /* by default the usual one for its wait */
    Collection collection;
    bool is_empty_poll, is_queued, is_superseded, is_waking, is_in_same_turn;
    const char *kernel; /* the functions in the kernel, innermost first, with spaces between */

    const char *command; /* of its process; by default the one given to set_command */

    /* Its wait. */
    const char *wait;            /* the kind, as the JSON spells it */
    const char *object;          /* equal names are one object; what follows a '#' is not shown */
    pid_t holder;                /* a thread of the same process */
    Holder holders[MAX_HOLDERS]; /* in place of `holder`, for any others */
    const char *detail, *function, *kernel_function;
    Flow flow;
    bool timed, is_private, unobtainable, caused_by_pause;
    double asleep; /* by the end of the span, the thread has not run for so many seconds */
    bool wakes;    /* the thread ran between the snapshots, though they all look alike */

    /* Each of its snapshots, which the other threads share. */
    int64_t weight, count;
    int64_t time_ns;
    bool torn, estimated;
} SpanSpec;

/* add_span(builder, snapshots, stack, ...): the thread does this for its next `snapshots`. */
#define add_span(builder, snapshots, ...)                                                          \
    add_span_spec(builder, snapshots, (SpanSpec){.stack = __VA_ARGS__})
void add_span_spec(ProfileBuilder *builder, unsigned snapshots, SpanSpec spec);

/* The scheduler's counts for the thread, as shares of its spans so far. */
void add_counts(ProfileBuilder *builder, double on_cpu, double queued);
/* Adds that many CPU samples to the thread, at its first snapshots and of 10 ms each. */
void add_cpu_samples(ProfileBuilder *builder, unsigned count, const char *stack);

/* make_sample(builder, stack, ...): a sample that is in no snapshot. The builder owns it. */
#define make_sample(builder, ...) make_sample_spec(builder, (SpanSpec){.stack = __VA_ARGS__})
const Sample *make_sample_spec(ProfileBuilder *builder, SpanSpec spec);

/*
 * add_allocations(builder, count, bytes, stack, ...): makes this a profile of allocations, and adds
 * a snapshot of the thread with that many of them. Those with one `time_ns` are one sample window.
 */
#define add_allocations(builder, count, bytes, ...)                                                \
    add_allocations_spec(builder, count, bytes, (SpanSpec){.stack = __VA_ARGS__})
void add_allocations_spec(ProfileBuilder *builder, int64_t count, int64_t bytes, SpanSpec spec);

/* Adds a line of folded stacks to a profile of ORIGIN_FOLDED. */
void add_folded(ProfileBuilder *builder, int64_t count, const char *stack);

/* add_call_count(builder, entry, count, ...): `entry` is the frame that has the breakpoint. */
#define add_call_count(builder, entry, ...)                                                        \
    add_call_count_spec(builder, entry, (CallCount){.count = __VA_ARGS__})
void add_call_count_spec(ProfileBuilder *builder, const char *entry, CallCount calls);

/* Each of these is made at its first call, and the builder owns it. Add nothing afterwards. */
Profile *build_profile(ProfileBuilder *builder);
const Report *build_report(ProfileBuilder *builder);
const GPtrArray *build_findings(ProfileBuilder *builder);

/* These turn results back into text, to compare as strings. The text lasts until the test ends. */

/* As "spin work.c:12", or "spin" if it has no line, or "none" for NULL. */
const char *frame_as_text(const Frame *frame);
/* An array of pid_t or unsigned, as "3 7 8". */
const char *numbers_as_text(const GArray *numbers);
/* Frees `text` and returns a copy. */
const char *keep_text(GString *text);
/* Appends to `text`, after `separator` unless `text` is empty. */
void append_item(GString *text, const char *separator, const char *format, ...) G_GNUC_PRINTF(3, 4);
