/* What a runtime must provide, and may use. A new one is one file and one entry in runtimes.c. */
#pragma once

#include "runtimes/runtimes.h"

typedef struct {
    Profile *profile;
    Process *process;
    AddressSpace *space;
    GPtrArray *code_list;
} RuntimeHost;

/* Each function gets what `attach` returned. Those after `find_code` may be NULL. */
typedef struct {
    /* NULL if the process does not have this runtime, or not yet. `host` outlives the result. */
    void *(*attach)(RuntimeHost *host);
    void (*free)(void *runtime);
    ManagedCode *(*find_code)(void *runtime, uint64_t address);
    void (*list_code)(void *runtime, GPtrArray *list);
    void (*inspect)(void *runtime, Task *task, const GArray *frames, Insight *insight);
    const Task *(*lock_owner)(void *runtime, uint64_t lock);
    /* The young and the old collections since the process began. False if they are not known. */
    bool (*count_collections)(void *runtime, uint64_t *young, uint64_t *old);
    const char *shortfall; /* why it may not know some code, and what to do; or NULL */
} RuntimeClass;

extern const RuntimeClass mono_runtime, go_runtime, perf_runtime;

const RuntimeHost *runtimes_host(const Runtimes *runtimes);
/* What that class's `attach` returned for the process; NULL if it has no such runtime yet. */
void *runtimes_find(Runtimes *runtimes, const RuntimeClass *class);

/* Makes one that the host owns. The strings may be temporary. */
ManagedCode *managed_code_new(const RuntimeHost *host, uint64_t start, uint64_t size,
                              const char *name, const char *module);

/* The first module whose file name matches the glob; one with no module if there is none. */
Placement runtime_find_module(const RuntimeHost *host, const char *glob);

/* These give 0 or NULL if it cannot be read. `size` is 8 at most. The caller frees the string. */
uint64_t runtime_read(const RuntimeHost *host, uint64_t address, size_t size);
char *runtime_read_string(const RuntimeHost *host, uint64_t address);
