/*
 * The interface that each language runtime implements, and the helpers that it may use. To add a
 * runtime, give it a subfolder and list it in runtimes.c.
 */
#pragma once

#include "runtimes/runtimes.h"

typedef struct {
    Profile *profile;
    Process *process;
    AddressSpace *space;
    GPtrArray *code_list;
    GHashTable *interpreted; /* see source_code; all processes share it */
    bool wants_arguments;
} RuntimeHost;

/* Each function gets what `attach` returned. Those after `free` may be NULL. */
typedef struct {
    /* Returns NULL if the process lacks this runtime, so far. `host` outlives the result. */
    void *(*attach)(RuntimeHost *host);
    void (*free)(void *runtime);
    ManagedCode *(*find_code)(void *runtime, uint64_t address);
    void (*list_code)(void *runtime, GPtrArray *list);
    /* For an interpreter: see ManagedReader, runtimes_managed_stack and runtimes_recall_stack. */
    ManagedState (*read_frames)(void *runtime, Task *task, ManagedRead how);
    ManagedStack (*managed_stack)(void *runtime, Task *task, const GArray *frames, StackEnd end);
    ManagedStack (*recall_stack)(void *runtime, Task *task, const StackCopy *stack,
                                 const GArray *frames, StackEnd end);
    void (*inspect)(void *runtime, Task *task, const GArray *frames,
                    RuntimeThreadState *runtime_state);
    ManagedLock (*read_lock)(void *runtime, Task *waiter, uint64_t lock);
    /* Gets the young and old garbage collections since the process began. False if unknown. */
    bool (*count_collections)(void *runtime, uint64_t *young, uint64_t *old);
    /* It is looked for when an image is loaded, and not only when some code has no name. */
    bool attaches_at_load;
    bool compiles; /* it may compile more code at any time */
    /* Why some compiled code may have no name, and what to do; or NULL. */
    const char *unnamed_code_advice;
} RuntimeClass;

extern const RuntimeClass python_runtime, mono_runtime, go_runtime, jvm_runtime, v8_runtime,
    perf_runtime;

/* The process and address space that `runtimes` was made for. */
const RuntimeHost *runtimes_host(const Runtimes *runtimes);
/* Returns what that class's `attach` returned; NULL if the process has no such runtime yet. */
void *runtimes_find(Runtimes *runtimes, const RuntimeClass *class);

/* The same, without looking for runtimes again. */
void *runtimes_attached(const Runtimes *runtimes, const RuntimeClass *class);

/* Returns a new ManagedCode, which `host->code_list` owns. The strings may be temporary. */
ManagedCode *managed_code_new(const RuntimeHost *host, uint64_t start, uint64_t size,
                              const char *name, const char *module);

/*
 * Interns a function that has no `range`, which processes with the same files share. Its strings
 * may be temporary.
 */
const ManagedCode *source_code(const RuntimeHost *host, ManagedCode function);
/* Interns such a function as inlined into a line of another, which may be inlined itself. */
const ManagedCode *inlined_code(const RuntimeHost *host, const ManagedCode *function,
                                const ManagedCode *caller, unsigned line);
/* Interns a stub of the runtime, or a gap, which has only a name. */
const ManagedCode *label_code(const RuntimeHost *host, RuntimeKind runtime, const char *name);

/* For ManagedCode: NULL or 0 in a core. The caller frees the string. */
char *runtime_working_directory(const RuntimeHost *host);
time_t runtime_start_time(const RuntimeHost *host);

/* The first mapping of the process's program; NULL if there is none. */
const Mapping *runtime_program_mapping(const RuntimeHost *host);
/* Whether the mapping is the code of a program, and not of a shared library. */
bool mapping_is_program(const Mapping *mapping);

/* Returns the first module whose file name matches `glob`. Its `module` is NULL if none does. */
Placement runtime_find_module(const RuntimeHost *host, const char *glob);

/* Reads up to `size` bytes of the process into `buffer`, and returns those that were readable. */
Bytes runtime_read_bytes(const RuntimeHost *host, uint64_t address, void *buffer, size_t size);

/*
 * These read an integer of up to 8 bytes, or a string, from the process. They return 0 or NULL if
 * it is unreadable. The caller frees the string.
 */
uint64_t runtime_read(const RuntimeHost *host, uint64_t address, size_t size);
char *runtime_read_string(const RuntimeHost *host, uint64_t address);

/* Latin-1 (`width` 1) or UTF-16 (`width` 2) as UTF-8, which the caller frees; NULL if invalid. */
char *runtime_decode_text(Bytes text, size_t width);

/* A view that lasts as long as `copy`. */
static inline Bytes bytes_of_copy(GBytes *copy)
{
    return bytes_of(g_bytes_get_data(copy, NULL), g_bytes_get_size(copy));
}
