/* The language runtimes of one process, which know the code that no symbol table does. */
#pragma once

#include "profile/profile.h"
#include "symbols/address_space.h"

typedef struct {
    uint64_t address;    /* from which it holds, up to the next line's */
    uint64_t unused_end; /* so that it begins as a Range does, for range_index.h */
    const char *file;
    unsigned line;
    bool is_inlined; /* the line is that of a function whose name is not known */
} CodeLine;

/* One method, or one piece of a runtime's glue. Its strings are the profile's. */
typedef struct {
    Range range;
    const char *name;
    const char *module; /* its assembly or file, or one of the JIT_ labels */
    GArray *lines;      /* CodeLine, by address; may be NULL */
    FileView *files;    /* for the sources of those */
    bool is_root, switches_stacks;
    GBytes *bytes;       /* see runtimes_code_bytes */
    GHashTable *layouts; /* kept for the unwinder */
} ManagedCode;

/* One frame, as a runtime needs to see it. */
typedef struct {
    Module *module;
    uint64_t module_address;
    const ManagedCode *code;
} RuntimeFrame;

/* What a runtime knows of one of its threads. */
typedef struct {
    Collection collection; /* if the thread is carrying one out */
    bool has_wait;         /* `kind` is what its sleep really is */
    WaitKind kind;
    uint64_t lock; /* for runtimes_lock_owner; 0 if there is none */
} Insight;

typedef struct Runtimes Runtimes;

/* Returns an empty array that frees ManagedCode, which must outlive the process. */
GPtrArray *managed_code_list_new(void);

/* Nothing is looked into until it is needed. All four must outlive the result. */
Runtimes *runtimes_new(Profile *profile, Process *process, AddressSpace *space,
                       GPtrArray *code_list);
void runtimes_free(Runtimes *runtimes);

/* For an address in no file, or in a module that has no symbols. NULL if no runtime knows it. */
ManagedCode *runtimes_find_code(Runtimes *runtimes, uint64_t address);
/* Its machine code, which is read on first use. */
Code runtimes_code_bytes(Runtimes *runtimes, ManagedCode *code);
/* Returns a new array of all the ManagedCode that is known by now. */
GPtrArray *runtimes_list_code(Runtimes *runtimes);

/* Whether the process has a runtime that may compile more. */
bool runtimes_may_compile(const Runtimes *runtimes);

/* Whether runtimes_inspect could find anything. */
bool runtimes_can_inspect(const Runtimes *runtimes);
/* `frames` (RuntimeFrame) is the task's stack, innermost first. */
Insight runtimes_inspect(Runtimes *runtimes, Task *task, const GArray *frames);
/* The thread that holds such a lock now; NULL if none does, or it cannot be told. */
const Task *runtimes_lock_owner(Runtimes *runtimes, uint64_t lock);
/* Adds to the profile the collections that there have been since the last call. */
void runtimes_count_collections(Runtimes *runtimes);

/* Go marks neither the roots of its stacks nor the moves between them, except by these names. */
void go_mark_function(const char *symbol, bool *is_root, bool *switches_stacks);
