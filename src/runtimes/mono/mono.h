/* Mono's internal structures, in 64-bit builds. Their layout is checked before it is trusted. */
#pragma once

#include "runtimes/runtime.h"

enum {
    MONO_TYPE_CODE = 10, /* the offset, in a type, of its ECMA-335 element type */
    MONO_OBJECT_ALIGNMENT = 8,
    MONO_ARRAY_HEADER = 32,
    MONO_STRING_HEADER = 20,
};

/* The offsets of members that can differ by build. The others are the same in every version. */
typedef struct {
    unsigned domain_table;
    unsigned info_code, info_size, info_flags;
    unsigned class_rank, class_instance_size, class_nested_in, class_image, class_name,
        class_namespace, class_sizes, class_type, class_generic;
    unsigned image_name;
    unsigned monitor_condition;
} MonoLayout;

typedef struct {
    const RuntimeHost *host;
    Placement program; /* the runtime's own module */
    uint64_t domain;
    MonoLayout layout;

    /* The rest is private to this folder and heap/sgen.c. */
    GHashTable *by_info, *by_address; /* ManagedCode */
    int64_t read_at;
    int small_id_offset;
    unsigned last_owner;
    Range collector;               /* see mono_find_collector */
    uint64_t generation, gc_stats; /* addresses of variables; 0 without a debug file */
} Mono;

/* Whether the process contains Mono, even if the runtime has not started yet. */
bool mono_is_present(const RuntimeHost *host);

/* A permanent reason why a Mono process cannot be inspected. */
typedef struct {
    const char *cause;  /* a clause */
    const char *remedy; /* a sentence */
} MonoObstacle;

/* Returns NULL if there is no obstacle, or the process is not Mono. */
const MonoObstacle *mono_obstacle(const RuntimeHost *host);

/* Whether the file is an assembly that Mono compiled ahead of time. */
bool mono_is_precompiled_image(const char *path);

/* The bytes that an object of `size` bytes takes up in the heap. */
static inline uint64_t mono_aligned_size(uint64_t size)
{
    return size + -size % MONO_OBJECT_ALIGNMENT;
}

/* The bytes of a string of `length` UTF-16 units, with its header and its final NUL. */
static inline uint64_t mono_string_size(uint64_t length)
{
    return MONO_STRING_HEADER + sizeof(uint16_t) * (length + 1);
}

static inline uint64_t mono_word(const Mono *mono, uint64_t address)
{
    return runtime_read(mono->host, address, sizeof(uint64_t));
}

/*
 * These return the address in the process of one of Mono's own variables or functions; 0 if it is
 * not exported and there is no debug file.
 */
uint64_t mono_variable(const Mono *mono, const char *name);
uint64_t mono_function(const Mono *mono, const char *name);

/* Replaces the default offsets with those in Mono's DWARF. False if that lacks any of them. */
bool mono_layout_from_dwarf(Module *module, MonoLayout *layout);

/* These return a name for the caller to free; NULL if the address is not of a class or a method. */
char *mono_class_name(const Mono *mono, uint64_t class);
/* `assembly` gets the path of the method's assembly or a JIT_ label, which the caller frees too. */
char *mono_method_name(const Mono *mono, uint64_t method, char **assembly);
/* The path of the class's assembly, for the caller to free; NULL if it cannot be read. */
char *mono_assembly_of(const Mono *mono, uint64_t class);

/* See RuntimeClass. `data` is the Mono. */
void mono_inspect(void *data, Task *task, const GArray *frames, RuntimeThreadState *runtime_state);
ManagedLock mono_read_lock(void *data, Task *waiter, uint64_t lock);
bool mono_count_collections(void *data, uint64_t *young, uint64_t *old);
/* The module addresses of the function that runs every garbage collection; empty if not found. */
Range mono_find_collector(const Mono *mono);
