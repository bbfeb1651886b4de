/* The type of a block from malloc: a C++ class, known by its vtable, or else a size class. */
#pragma once

#include "heap/reader.h"
#include "runtimes/runtime.h"

enum {
    NATIVE_FILTER_BITS = 16,
    NATIVE_PAGE_BITS = 12,
    NATIVE_CACHE_BITS = 12,
    NATIVE_SIZE_CLASS_BITS = 8,
    NATIVE_SIZE_STEP = 16,
    NATIVE_MAX_EXACT_SIZE = 1024,
};

/* The members are private. They are here so that native_type can be inlined into the walk. */
typedef struct {
    const RuntimeHost *host;
    bool near_vtables[1 << NATIVE_FILTER_BITS]; /* by a page's hash: it may hold vtables */
    struct {
        uint64_t word, vtable;
    } cache[1 << NATIVE_CACHE_BITS];
} NativeTypes;

/* `host` must outlive the result. Free it with g_free. */
NativeTypes *native_types_new(const RuntimeHost *host);

/* Only for native_type. Returns `word` if it looks like a vtable's address, or else 0. */
uint64_t native_types_check(const NativeTypes *types, Reader *reader, uint64_t word);

/*
 * Returns the type of a block that begins with `first_word`. It packs a vtable's address, or 0,
 * with a size class, which is used if the vtable turns out to have no name.
 */
static inline uint64_t native_type(NativeTypes *types, Reader *reader, uint64_t first_word,
                                   uint64_t size)
{
    uint64_t size_class = size <= NATIVE_MAX_EXACT_SIZE
                              ? size / NATIVE_SIZE_STEP
                              : NATIVE_MAX_EXACT_SIZE / NATIVE_SIZE_STEP + g_bit_storage(size - 1);
    if (!types->near_vtables[cache_slot(first_word >> NATIVE_PAGE_BITS, NATIVE_FILTER_BITS)])
        return size_class;
    __auto_type entry = &types->cache[cache_slot(first_word, NATIVE_CACHE_BITS)];
    if (entry->word != first_word) {
        entry->word = first_word;
        entry->vtable = native_types_check(types, reader, first_word);
    }
    return entry->vtable << NATIVE_SIZE_CLASS_BITS | size_class;
}

/* Returns the name of the class, or else of the size class. The caller frees it. */
char *native_type_name(const NativeTypes *types, uint64_t type);
