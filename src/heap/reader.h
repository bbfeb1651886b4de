/* Reading much of a still process's memory quickly, through buffers of a fixed size. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

enum {
    READER_LARGEST_VIEW = 256 * 1024,
};

typedef struct {
    pid_t tid;
    /* The rest is private. */
    uint64_t start, size, stride;
    uint8_t *window;
    uint64_t *block_addresses;
    uint8_t *blocks;
} Reader;

Reader *reader_new(pid_t tid);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* For reader_view alone. */
const uint8_t *reader_refill(Reader *reader, uint64_t address, size_t size);

/* For going forwards. The bytes hold until the next view. NULL if they cannot all be read. */
static inline const uint8_t *reader_view(Reader *reader, uint64_t address, size_t size)
{
    uint64_t offset = address - reader->start;
    return G_LIKELY(offset < reader->size && size <= reader->size - offset)
               ? reader->window + offset
               : reader_refill(reader, address, size);
}

/* For following pointers. These give 0 for what is unaligned or cannot be read. */
uint64_t reader_word(Reader *reader, uint64_t address);
uint32_t reader_int(Reader *reader, uint64_t address);
uint8_t reader_byte(Reader *reader, uint64_t address);

static inline uint64_t word_in(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

/* Spreads keys over the slots of a cache that has 1 << `bits`. */
static inline size_t cache_slot(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}
