/*
 * A buffered reader for large amounts of a stopped process's memory. Its buffers have fixed sizes.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/bytes.h"

enum {
    READER_MAX_VIEW_SIZE = 256 * 1024,
};

typedef struct {
    pid_t tid;
    /* The rest is private. */
    uint64_t start, size, read_ahead;
    uint8_t *window;
    uint64_t *block_addresses;
    uint8_t *blocks;
} Reader;

Reader *reader_new(pid_t tid);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* Only for reader_view. */
Bytes reader_refill(Reader *reader, uint64_t address, size_t size);

/*
 * Returns `size` bytes at `address`, or none unless all can be read. They are valid until the next
 * view. It reads ahead, so it suits ascending addresses.
 */
static inline Bytes reader_view(Reader *reader, uint64_t address, size_t size)
{
    Bytes window = {reader->window, reader->size, reader->start};
    uint64_t offset = address - reader->start;
    return G_LIKELY(bytes_has(window, offset, size)) ? (Bytes){window.data + offset, size, address}
                                                     : reader_refill(reader, address, size);
}

/*
 * Cached reads, for following pointers. They return 0 for an unreadable address or unaligned word.
 */
uint64_t reader_word(Reader *reader, uint64_t address);
uint32_t reader_int(Reader *reader, uint64_t address);
uint8_t reader_byte(Reader *reader, uint64_t address);

/* Hashes `key` to an index into a cache that has 1 << `bits` slots. */
static inline size_t cache_slot(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}
