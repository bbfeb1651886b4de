/*
 * A V8 is Node's JavaScript engine in one process, read from outside. frames.h names the frames in
 * a copy of a thread's stack.
 *
 * Nothing is read in the pause, so the collector may have moved what the copy points to. A frame is
 * therefore named only if two things agree: its code or bytecode, and its function. What was cached
 * is checked again for each stack, which is called an epoch.
 */
#pragma once

#include "runtimes/read_cache.h"
#include "runtimes/v8/layout.h"

typedef struct V8 {
    RuntimeHost *host;
    Placement place; /* of its file */
    V8Layout layout;
    bool has_symbol_table;
    char *directory; /* the process's working directory; may be NULL */
    time_t started_at;
    ReadCache *memory;
    unsigned epoch;

    /* Each of these is private to the file of its name. */
    GHashTable *scripts, *functions, *functions_by_bytecode, *symbols;
    struct V8CodeCache *code;
    size_t script_lines; /* in all of `scripts` */
    struct {
        bool was_sought;
        uint64_t pointer, time;
    } event_loop;
} V8;

/* The process's V8, with a new epoch begun; NULL if it has none that can be read. */
V8 *v8_of(const Runtimes *runtimes);

/* A reference to an object is its address plus 1. A small integer is in the high half of a word. */
static inline bool v8_is_object(uint64_t value)
{
    return value & 1;
}
static inline int32_t v8_smi(uint64_t value)
{
    return (int32_t)(value >> 32);
}

/* The word at that offset in an object; 0 if it is no object, or is unreadable. */
static inline uint64_t v8_field(const V8 *v8, uint64_t object, uint64_t offset)
{
    return v8_is_object(object) ? read_cache_word(v8->memory, object - 1 + offset) : 0;
}
