/*
 * A Jvm is HotSpot in one process, read from outside. walk.h finds the Java frames in a copy of a
 * thread's stack, and waits.h what a sleeping thread waits for.
 *
 * All but a few words of each thread are read after the pause. An epoch is one short burst of such
 * reads, normally for one snapshot. What was cached in an earlier one is checked before it is used.
 */
#pragma once

#include "runtimes/jvm/layout.h"
#include "runtimes/read_cache.h"

typedef enum {
    JVM_STARTING,
    JVM_READABLE,
    JVM_UNKNOWN,
} JvmState;

/* The -XX options that change how the VM is read. */
typedef struct {
    uint8_t compressed_oops, compressed_classes, compact_headers, lines_everywhere;
    uint8_t zgc, shenandoah, code_alignment;
} JvmFlags;

typedef struct Jvm {
    RuntimeHost *host;
    Placement library;
    JvmState state;
    int64_t tried_at;
    JvmLayout layout;
    JvmFlags flags;
    uint64_t call_stub_return;
    char *directory; /* the process's working directory; may be NULL */
    time_t started_at;
    uint64_t virtual_thread_class; /* 0 until it is found */
    bool has_virtual_threads;

    ReadCache *memory;
    unsigned epoch;
    int64_t epoch_began;  /* 0 once a capture has ended the epoch */
    uint32_t collections; /* as of the epoch's start */
    bool is_collecting;

    /* Each of these is private to the file of its name. */
    struct JvmMethods *methods;
    struct JvmCodeCache *code_cache;
    struct JvmInterpreter *interpreter;
    struct JvmThreads *threads;
    struct JvmLocks *locks;
    struct JvmCounters *counters;
    GHashTable *field_offsets, *vm_functions;
} Jvm;

/* The process's JVM, with an epoch begun; NULL if it has none that can be read, so far. */
Jvm *jvm_of(const Runtimes *runtimes);

/* These read through the epoch's cache. What is unreadable is 0. */
static inline uint64_t jvm_word(const Jvm *jvm, uint64_t address)
{
    return read_cache_word(jvm->memory, address);
}
static inline uint32_t jvm_u32(const Jvm *jvm, uint64_t address)
{
    return (uint32_t)read_cache_uint(jvm->memory, address, sizeof(uint32_t));
}
static inline uint16_t jvm_u16(const Jvm *jvm, uint64_t address)
{
    return (uint16_t)read_cache_uint(jvm->memory, address, sizeof(uint16_t));
}
static inline uint8_t jvm_u8(const Jvm *jvm, uint64_t address)
{
    return (uint8_t)read_cache_uint(jvm->memory, address, 1);
}

/* Reads a number of a CompressedStream (UNSIGNED5), and moves `address` past it. */
uint32_t jvm_stream_next(const Jvm *jvm, uint64_t *address);

/* A C string that is a constant of libjvm.so; NULL if there is none at `address`. */
const char *jvm_constant_string(const Jvm *jvm, uint64_t address);

/* Whether objects can be read, and none has moved from the epoch's start until now. */
bool jvm_heap_is_still(const Jvm *jvm);
