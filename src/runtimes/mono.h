/* What is known of Mono's insides. It is for 64-bit builds, and is checked before it is trusted. */
#pragma once

#include "runtimes/runtime.h"

enum {
    MONO_TYPE_CODE = 10, /* the offset, in a type, of its ECMA-335 element type */
    MONO_OBJECT_ALIGNMENT = 8,
    MONO_ARRAY_HEADER = 32,
    MONO_STRING_HEADER = 20,
};

/* Offsets of members. The rest have been the same in every version. */
typedef struct {
    unsigned domain_table;
    unsigned info_code, info_size, info_flags;
    unsigned class_rank, class_instance_size, class_nested_in, class_image, class_name,
        class_namespace, class_sizes, class_type, class_generic;
    unsigned image_name;
    unsigned monitor_object, monitor_condition;
} MonoLayout;

typedef struct {
    const RuntimeHost *host;
    Placement program; /* the runtime's own module */
    uint64_t domain;
    MonoLayout layout;

    /* The rest is private to the runtime. */
    GHashTable *by_info, *by_address; /* ManagedCode */
    int64_t read_at;
    int small_id_offset;
    unsigned last_owner;
    Range collector;                 /* in the module's addresses */
    uint64_t generation, statistics; /* variables that only a debug file tells of */
} Mono;

/* Whether the process has Mono in it, even one that has not begun. */
bool mono_is_present(const RuntimeHost *host);

/* Why a Mono cannot be looked into, however long it runs. */
typedef struct {
    const char *cause;  /* a clause */
    const char *remedy; /* a sentence */
} MonoObstacle;

/* NULL if there is none, or the process is not Mono. */
const MonoObstacle *mono_obstacle(const RuntimeHost *host);

/* Whether the file is an assembly that Mono compiled ahead of time. */
bool mono_is_precompiled_image(const char *path);

/* What an object of `size` bytes takes up in the heap. */
static inline uint64_t mono_aligned_size(uint64_t size)
{
    return size + -size % MONO_OBJECT_ALIGNMENT;
}

/* With its header and its final NUL. */
static inline uint64_t mono_string_size(uint64_t length)
{
    return MONO_STRING_HEADER + sizeof(uint16_t) * (length + 1);
}

static inline uint64_t mono_word(const Mono *mono, uint64_t address)
{
    return runtime_read(mono->host, address, sizeof(uint64_t));
}

/* The address in the process of one of the runtime's own; 0 if it is not exported and there is no
 * debug file. */
uint64_t mono_variable(const Mono *mono, const char *name);
uint64_t mono_function(const Mono *mono, const char *name);

/* Replaces the defaults with what the runtime's DWARF says. False if it has none. */
bool mono_layout_from_dwarf(Module *module, MonoLayout *layout);

/* These return NULL for what is not a class or a method. The caller frees them. */
char *mono_class_name(const Mono *mono, uint64_t class);
/* `assembly` gets its path or a JIT_ label, which the caller frees too. */
char *mono_method_name(const Mono *mono, uint64_t method, char **assembly);
/* The path of the class's assembly, for the caller to free; NULL if it cannot be read. */
char *mono_assembly_of(const Mono *mono, uint64_t class);

/* See RuntimeClass. `data` is the Mono. */
void mono_inspect(void *data, Task *task, const GArray *frames, Insight *insight);
const Task *mono_lock_owner(void *data, uint64_t lock);
bool mono_count_collections(void *data, uint64_t *young, uint64_t *old);
/* The function that every collection runs under; empty if it cannot be found. */
Range mono_find_collector(const Mono *mono);
