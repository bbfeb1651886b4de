#include "heap/reader.h"

#include "process/memory.h"

enum {
    MIN_READ_AHEAD = 256,
    /* Copying a gap this wide costs about as much as another system call. */
    MAX_GAP_SIZE = 8192,
    BLOCK_SIZE = 4096,
    BLOCK_COUNT = 8192,
};

Reader *reader_new(pid_t tid)
{
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){
        .tid = tid,
        .window = g_malloc(READER_MAX_VIEW_SIZE),
        .block_addresses = g_new0(uint64_t, BLOCK_COUNT),
        .blocks = g_malloc((size_t)BLOCK_COUNT * BLOCK_SIZE),
    };
    return reader;
}

void reader_free(Reader *reader)
{
    g_free(reader->window);
    g_free(reader->block_addresses);
    g_free(reader->blocks);
    g_free(reader);
}

/* The read-ahead doubles while views are close together, and resets after a large object. */
Bytes reader_refill(Reader *reader, uint64_t address, size_t size)
{
    bool is_near = address - reader->start < reader->size + MAX_GAP_SIZE;
    reader->read_ahead = is_near ? MIN(2 * reader->read_ahead, (uint64_t)READER_MAX_VIEW_SIZE) : 0;
    reader->read_ahead = MAX(reader->read_ahead, MAX(size, (size_t)MIN_READ_AHEAD));
    reader->start = address;
    reader->size = memory_read(reader->tid, address, reader->window, reader->read_ahead);
    return (Bytes){reader->window, reader->size >= size ? size : 0, address};
}

uint64_t reader_word(Reader *reader, uint64_t address)
{
    uint64_t offset = address % BLOCK_SIZE, start = address - offset;
    size_t slot = start / BLOCK_SIZE % BLOCK_COUNT;
    uint8_t *block = reader->blocks + slot * BLOCK_SIZE;
    if (!start || address % sizeof address)
        return 0;
    if (reader->block_addresses[slot] != start) {
        if (memory_read(reader->tid, start, block, BLOCK_SIZE) != BLOCK_SIZE)
            return 0;
        reader->block_addresses[slot] = start;
    }
    return bytes_u64(bytes_of(block, BLOCK_SIZE), offset);
}

static uint64_t read_part(Reader *reader, uint64_t address)
{
    uint64_t offset = address % sizeof address;
    return reader_word(reader, address - offset) >> 8 * offset;
}

uint32_t reader_int(Reader *reader, uint64_t address)
{
    return (uint32_t)read_part(reader, address);
}

uint8_t reader_byte(Reader *reader, uint64_t address)
{
    return (uint8_t)read_part(reader, address);
}
