/* A MemoryMap is a process's list of mappings, with the first bytes of each mapped ELF file. */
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
    uint64_t start, end; /* must come first, to serve as a Range */
    uint64_t offset;
    uint64_t device, inode;
    bool readable, executable, shared;
    const char *path; /* as the kernel shows it: "" if anonymous, or a name such as "[stack]" */
    /* For code from a file: the address of the file's first bytes, and a copy of them. */
    uint64_t header_address;
    const uint8_t *header; /* NULL if they are not mapped */
} Mapping;

typedef struct {
    GArray *mappings; /* Mapping, by address */
    char *text;       /* holds the paths */
    GArray *header_ranges;
    uint8_t *headers;
    GPtrArray *copies; /* holds the paths and headers in the map of a core file */
} MemoryMap;

/* Parses the text of /proc/PID/maps, and takes ownership of it. No mapping gets a `header`. */
MemoryMap *memory_map_parse(char *text);
/* Reads the map of a live thread; NULL if it has none. */
MemoryMap *memory_map_read(pid_t tid);
void memory_map_free(MemoryMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryMap, memory_map_free)

/*
 * Whether the header of every mapped ELF file is unchanged at its address. This is far cheaper than
 * reading the map again.
 */
bool memory_map_images_unchanged(const MemoryMap *map, pid_t tid);

/* Returns NULL if nothing was mapped at `address`. */
const Mapping *memory_map_find(const MemoryMap *map, uint64_t address);

/*
 * A mask of the bits that the process's addresses use. It comes from the highest mapping, since the
 * main stack is at the top of an address space of any size.
 */
uint64_t memory_map_address_mask(const MemoryMap *map);

/* Returns the top of the stack that `sp` is in, or 0 if that memory does not look like a stack. */
uint64_t memory_map_stack_top(const MemoryMap *map, uint64_t sp);

/*
 * Loaders of huge pages copy a file's code onto anonymous memory at the same address. If the
 * mapping at `index` could be such a copy, returns the mapping of that file's first page; otherwise
 * NULL.
 */
const Mapping *memory_map_find_moved_from(const MemoryMap *map, unsigned index);
/*
 * Makes `code` a mapping of the file that `first` maps, if `header`, its first IMAGE_HEADER_SIZE
 * bytes, puts code at that address. Returns whether it did.
 */
bool mapping_adopt_file(Mapping *code, const Mapping *first, const uint8_t *header);
