/* What the parts of the reader of CPython share. Private to this folder. */
#pragma once

#include "runtimes/python/layouts.h"
#include "runtimes/read_cache.h"
#include "runtimes/runtime.h"

enum {
    /* How far the evaluator's own pointer may be past the instruction that a frame records. */
    MAX_INSTRUCTION_SIZE = 10,
    KEPT_GLIMPSES = 8,
    KEPT_CALL_PATHS = 4096,
    MAX_WAITING_DEPTH = 4, /* of the standard library's calls that make up one wait */
};

typedef struct {
    const RuntimeHost *host;
    PythonLayout layout;
    ReadCache *memory;
    Module *module; /* the one that has the interpreter */

    Range evaluator; /* _PyEval_EvalFrameDefault, in the module's addresses */
    bool has_symbol_table;
    uint64_t runtime; /* the address of _PyRuntime */
    time_t started_at;
    char *directory; /* its working directory when it was found; or NULL */
    bool has_read_frames;

    GHashTable *static_types; /* their names, by address */
    GHashTable *code_objects; /* CodeObject, by address */
    size_t cached_size;       /* of all that was put in that table */
    uint64_t read_count;
    int64_t work_left; /* in bytes of line tables, for the thread that is being read */

    uint32_t tid_offset;   /* in the C library's structure for a thread */
    uint64_t threads_mark; /* changes when a thread state is added; 0 to list them again */
    unsigned listing_count, state_count;
    int64_t listed_at;
    bool has_subinterpreters;

    uint64_t confirmed_paths[KEPT_CALL_PATHS]; /* see running.c: each hash, at its remainder */

    GTree *recalled; /* see recall.c; NULL until it is needed */
    int64_t recalled_at;

    GHashTable *gil_holders; /* for the address of each GIL, who was last read holding it, or 0 */
    uint64_t last_lock;      /* the object that a thread was last found waiting for */
    /* The collection, by its number plus one, whose finalizers may have let other code run. */
    uint64_t interrupted_collection;
    bool has_read_collector;
} Python;

/* Where a frame and its code are in memory. */
typedef struct {
    uint64_t frame, code, bytecode;
} FramePlace;

/* See running.h. */
typedef struct {
    GArray *links; /* Link; NULL until it is used */

    int64_t time;
    bool is_valid;
} Glimpse;

/* What was last read of one thread: a Task's `managed.data`. */
typedef struct {
    uint64_t state;               /* its PyThreadState; 0 if it has none */
    pid_t inner_tid;              /* its ID, as its own process has it */
    unsigned listed_in;           /* the last listing of thread states that had it */
    GArray *plan;                 /* for the ReadCache */
    GArray *frames;               /* ManagedFrame */
    GArray *places;               /* FramePlace, for each of those */
    GArray *arguments;            /* Argument */
    bool has_run_on;              /* the frames are from just after its native stack */
    uint64_t sampled_instruction; /* even so, this address of theirs is in its sample; or 0 */
    uint64_t gil;                 /* the address of its interpreter's */
    bool holds_gil;
    Collection collection;              /* the one under way, if this thread may be running it */
    uint64_t collector;                 /* the address of its state */
    uint64_t collection_number;         /* as `interrupted_collection` */
    uint64_t own_object;                /* its threading.Thread; 0 if it has none */
    uint64_t locals[MAX_WAITING_DEPTH]; /* where the variables of the innermost frames start */
    const char *name;
    int64_t named_at;
    Glimpse glimpses[KEPT_GLIMPSES]; /* a ring */
    unsigned glimpse_count;
    GArray *glimpse_plan;
} PythonThread;

/* The 8 bytes at `address`, through the cache; 0 if they are unreadable. */
static inline uint64_t python_word(const Python *python, uint64_t address)
{
    return read_cache_word(python->memory, address);
}

/* Starts the cache afresh, for reads outside the pause. */
static inline void python_begin_reading(const Python *python)
{
    read_cache_begin(python->memory, process_live_tid(python->host->process), NULL);
}

/* Whether the native frame is a call of the interpreter's main loop. */
bool python_is_evaluator(const Python *python, const RuntimeFrame *frame);
