/* A process's memory mappings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Enough of a file's start to hold its ELF header, program headers and build ID. */
enum {
    IMAGE_HEADER_SIZE = 1024,
};

typedef struct {
    uint64_t start, end; /* first, as in a Range */
    uint64_t offset;
    uint64_t device, inode;
    bool readable, executable, shared;
    const char *path; /* as the kernel shows it: "" if anonymous, or a name such as "[stack]" */
    /* For code from a file: where the file's first bytes are mapped, and what they were. */
    uint64_t header_address;
    const uint8_t *header; /* NULL if they are not mapped */
} Mapping;

typedef struct {
    GArray *mappings; /* Mapping, by address */
    char *text;       /* holds the paths */
    GArray *header_ranges;
    uint8_t *headers;
    GPtrArray *dumped_headers; /* what takes their place in the map of a core file */
} MemoryMap;

/* Parses the text of /proc/PID/maps, which it takes over. No mapping has a header. */
MemoryMap *memory_map_parse(char *text);
/* Reads the map of a live thread; NULL if it has none. */
MemoryMap *memory_map_read(pid_t tid);
void memory_map_free(MemoryMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryMap, memory_map_free)

/* Whether every file with code is still where it was. Far cheaper than reading the map again. */
bool memory_map_images_unchanged(const MemoryMap *map, pid_t tid);

/* Returns NULL if nothing was mapped at `address`. */
const Mapping *memory_map_find(const MemoryMap *map, uint64_t address);

/* The bits that addresses use. The main stack is at the very top, however many they are. */
uint64_t memory_map_address_mask(const MemoryMap *map);

/* Returns the top of the stack that `sp` is in, or 0 if that memory does not look like a stack. */
uint64_t memory_map_stack_top(const MemoryMap *map, uint64_t sp);
