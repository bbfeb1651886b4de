/* The language runtimes of one process, which can name code that is in no symbol table. */
#pragma once

#include "profile/profile.h"
#include "symbols/address_space.h"

typedef struct {
    uint64_t address;    /* the line applies from here up to the next line's address */
    uint64_t unused_end; /* so that it begins as a Range does, for range_index.h */
    const char *file;
    unsigned line;
    const char *inlined;   /* the name of the inlined function that has the line; or NULL */
    uint64_t call_address; /* for that: an address whose line is the call */
} CodeLine;

/*
 * One method, or one stub such as a trampoline. Its strings are the profile's. A function whose
 * frames its runtime lists, with their lines, has an empty `range`.
 */
typedef struct ManagedCode {
    Range range;
    const char *name;
    const char *module; /* its assembly or file, or one of the JIT_ labels */
    GArray *lines;      /* CodeLine, by address; may be NULL */
    FileView *files;    /* through which to open the source files of `lines` */

    /* For a function with no `range`. */
    const char *file;      /* may be NULL */
    unsigned first_line;   /* only if it has no name of its own, to tell it from others; else 0 */
    const char *directory; /* for a relative `file`; or NULL */
    const struct ManagedCode *inlined_into; /* NULL unless this is the function as inlined there */
    unsigned call_line;                     /* in that function */

    RuntimeKind runtime;
    time_t loaded_after; /* a source file that is newer may not be what runs; 0 if unknown */
    GBytes *bytes;       /* see runtimes_code_bytes */
    GHashTable *layouts; /* the unwinder's cache of frame layouts, by address */
} ManagedCode;

/* One frame, as a runtime needs to see it. */
typedef struct {
    Module *module;
    uint64_t module_address;
    const ManagedCode *code;
    uint64_t sp;
    const Registers *registers; /* only in a process with an interpreter; may be NULL */
} RuntimeFrame;

/* The anchor of a managed frame that goes outside all the native ones. */
#define NO_ANCHOR UINT64_MAX

/* A frame that is in a runtime's own data, and not on the native stack. */
typedef struct {
    const ManagedCode *code;
    unsigned line;   /* 0 if unknown */
    uint64_t anchor; /* an address in the native frame that is running it */
} ManagedFrame;

/* Those of one thread. The runtime owns the arrays, which last until it reads the thread again. */
typedef struct {
    StackEnd end;
    const GArray *frames;    /* ManagedFrame, innermost first; may be NULL */
    const GArray *arguments; /* Argument, whose `depth` is an index in `frames`; may be NULL */
} ManagedStack;

/* What a runtime knows of one of its threads. */
typedef struct {
    Collection collection; /* the garbage collection that the thread is running, if any */
    bool is_in_same_turn;  /* see Sample */
    bool has_wait;         /* the runtime has identified its sleep as a wait of `kind` */
    WaitKind kind;
    uint64_t lock;            /* for runtimes_read_lock; 0 if there is none */
    bool is_lock_named_later; /* by runtimes_read_lock, since `lock` is not its address */
    uint64_t object;          /* what it waits on, if that is no lock; or 0 */
    const char *function;     /* see Wait */
    bool is_private;          /* see Wait */
    bool is_endless;          /* after any timeout of its system call, the runtime waits again */
    const Task *joined;       /* for WAIT_JOIN; NULL if unknown */
    const char *thread_name;  /* the profile's; NULL to use the kernel's */
} RuntimeThreadState;

typedef struct {
    const Task *owner; /* NULL if none held it while the waiter slept, or that is not proved */
    const char *name;  /* the profile's, unique in the process; NULL unless it is named later */
    const char *ended_owner; /* the name, which may be empty, of an owner that has ended; or NULL */
} ManagedLock;

typedef struct Runtimes Runtimes;

/* The line at that address; zeros if there is none. */
CodeLine managed_code_line(const ManagedCode *code, uint64_t address);

/* Returns an empty array that owns ManagedCode. It must outlive the Process. */
GPtrArray *managed_code_list_new(void);

/*
 * The process is not read until that is needed. The pointers must outlive the result. All processes
 * share `code_list` and `interpreted`, a table that frees its string keys.
 */
Runtimes *runtimes_new(Profile *profile, Process *process, AddressSpace *space,
                       GPtrArray *code_list, GHashTable *interpreted, bool wants_arguments);
void runtimes_free(Runtimes *runtimes);

/*
 * Attaches to the runtimes of any images that have been loaded since the last call, starts afresh
 * after an exec, and sets the process's `managed_reader`. It is cheap if nothing has changed.
 */
void runtimes_update(Runtimes *runtimes);

/*
 * Returns the managed frames that go with the task's native `frames` (RuntimeFrame, innermost
 * first), which end as `end` says.
 */
ManagedStack runtimes_managed_stack(Runtimes *runtimes, Task *task, const GArray *frames,
                                    StackEnd end);

/* The same, as far as is possible, for a sample of the task that was taken a while ago. */
ManagedStack runtimes_recall_stack(Runtimes *runtimes, Task *task, const StackCopy *stack,
                                   const GArray *frames, StackEnd end);

/* Finds the code at an address that is in no file, or in a module with no symbols; or NULL. */
ManagedCode *runtimes_find_code(Runtimes *runtimes, uint64_t address);
/* Returns the machine code of `code`, which is read on first use. */
Bytes runtimes_code_bytes(Runtimes *runtimes, ManagedCode *code);
/* Returns a new array of the ManagedCode so far, of the runtimes that can list theirs. */
GPtrArray *runtimes_list_code(Runtimes *runtimes);

/* Whether the process has a runtime that may compile more code. */
bool runtimes_may_compile(const Runtimes *runtimes);

/* Whether runtimes_inspect could find anything. */
bool runtimes_can_inspect(const Runtimes *runtimes);
/*
 * Asks the runtimes what the task is doing. `frames` (RuntimeFrame) is its stack, innermost first.
 */
RuntimeThreadState runtimes_inspect(Runtimes *runtimes, Task *task, const GArray *frames);
/* Reads a RuntimeThreadState's `lock`, as it was while `waiter` was in its recorded sleep. */
ManagedLock runtimes_read_lock(Runtimes *runtimes, Task *waiter, uint64_t lock);
/* Adds to the profile the garbage collections since the last call. */
void runtimes_count_collections(Runtimes *runtimes);
