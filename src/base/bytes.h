/*
 * Bytes is a view of binary data from a file or a process, and these functions are the one way to
 * read values out of it.
 *
 * The data is untrusted, so every read is checked against the end of the view. Numbers are
 * little-endian, as on every CPU that stackshot supports, and need no alignment. All is inline,
 * since the heap walkers and the unwinder read in their innermost loops.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data; /* not owned; may be NULL if `size` is 0 */
    size_t size;
    uint64_t address; /* of the first byte, in its process or file; 0 if not needed */
} Bytes;

static inline Bytes bytes_of(const void *data, size_t size)
{
    return (Bytes){data, size, 0};
}

/* Whether `size` bytes from `offset` on are all inside the view. */
static inline bool bytes_has(Bytes bytes, uint64_t offset, uint64_t size)
{
    return offset <= bytes.size && size <= bytes.size - offset;
}

/* What is left after the first `count` bytes; empty if there are no more. */
static inline Bytes bytes_after(Bytes bytes, uint64_t count)
{
    count = count < bytes.size ? count : bytes.size;
    return count ? (Bytes){bytes.data + count, bytes.size - count, bytes.address + count} : bytes;
}

/* Up to `size` bytes from `offset` on; fewer if the view ends first. */
static inline Bytes bytes_slice(Bytes bytes, uint64_t offset, uint64_t size)
{
    Bytes rest = bytes_after(bytes, offset);
    rest.size = size < rest.size ? size : rest.size;
    return rest;
}

/* Copies `size` bytes from `offset` on. Returns false, and copies nothing, unless all are there. */
static inline bool bytes_read(Bytes bytes, uint64_t offset, void *buffer, size_t size)
{
    if (!bytes_has(bytes, offset, size))
        return false;
    if (size > 0)
        memcpy(buffer, bytes.data + offset, size);
    return true;
}

/* The unsigned number of `size` bytes at `offset`; 0 if it is not all there, or is over 8 bytes. */
static inline uint64_t bytes_uint(Bytes bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    /* With a constant size, memcpy is one instruction and not a call. */
    if (size == sizeof(uint64_t))
        bytes_read(bytes, offset, &number, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        bytes_read(bytes, offset, &number, sizeof(uint32_t));
    else if (size < sizeof number)
        bytes_read(bytes, offset, &number, size);
    return number;
}

/* The same for a signed number. */
static inline int64_t bytes_int(Bytes bytes, uint64_t offset, size_t size)
{
    if (size == 0 || size > sizeof(uint64_t))
        return 0;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((bytes_uint(bytes, offset, size) ^ sign) - sign);
}

static inline uint8_t bytes_u8(Bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? bytes.data[offset] : 0;
}

static inline uint16_t bytes_u16(Bytes bytes, uint64_t offset)
{
    return (uint16_t)bytes_uint(bytes, offset, sizeof(uint16_t));
}

static inline uint32_t bytes_u32(Bytes bytes, uint64_t offset)
{
    return (uint32_t)bytes_uint(bytes, offset, sizeof(uint32_t));
}

static inline uint64_t bytes_u64(Bytes bytes, uint64_t offset)
{
    return bytes_uint(bytes, offset, sizeof(uint64_t));
}

/* The text at `offset`, up to its NUL or else to the end of the view. It lacks the NUL. */
static inline Bytes bytes_text_at(Bytes bytes, uint64_t offset)
{
    Bytes rest = bytes_after(bytes, offset);
    rest.size = rest.size ? strnlen((const char *)rest.data, rest.size) : 0;
    return rest;
}

/* The string at `offset`, which points into the view; NULL unless its NUL is in the view too. */
static inline const char *bytes_string(Bytes bytes, uint64_t offset)
{
    Bytes text = bytes_text_at(bytes, offset);
    return bytes_has(bytes, offset, text.size + 1) ? (const char *)text.data : NULL;
}

/* Whether the `size` bytes of `pattern` stand at `offset`. */
static inline bool bytes_match(Bytes bytes, uint64_t offset, const void *pattern, size_t size)
{
    return bytes_has(bytes, offset, size) &&
           (size == 0 || memcmp(bytes.data + offset, pattern, size) == 0);
}

/* What is left from the first occurrence of `pattern` on; empty if there is none. */
static inline Bytes bytes_find(Bytes bytes, const void *pattern, size_t size)
{
    const uint8_t *found = bytes.size ? memmem(bytes.data, bytes.size, pattern, size) : NULL;
    return bytes_after(bytes, found ? (size_t)(found - bytes.data) : bytes.size);
}
