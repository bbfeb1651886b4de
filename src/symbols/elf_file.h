/* An ELF file's headers, sections and bytes. Addresses are the file's own, before loading. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <sys/stat.h>

#include "arch/arch.h"

typedef struct {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    const Arch *arch; /* NULL for a processor that stackshot does not know */
    uint64_t entry;
    GElf_Phdr dynamic;     /* zeros if it has none */
    uint64_t dynamic_bias; /* what the loader added to the addresses there, in a copy from memory */
    GArray *segments;      /* GElf_Phdr, the loadable ones */
    char *build_id;        /* in hexadecimal; NULL if it has none */
    struct stat status;    /* when it was opened; zeros if it is in no file */

    /* The rest is private to this folder. */
    uint64_t function_index;
    int fd;
    bool is_mapped;
    void *memory;
} ElfFile;

/* These take over `fd` or `memory`, and return NULL if it is no ELF file. `fd` may be -1. */
ElfFile *elf_file_from_fd(int fd);
ElfFile *elf_file_from_memory(void *memory, size_t size);
/* The same file anew, to which other things can be done; NULL if it has changed. */
ElfFile *elf_file_reopen(const ElfFile *file);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* Where the open file is now, for the caller to free; NULL if it is in no file. */
char *elf_file_path(const ElfFile *file);

/* Whether it has been written over since it was opened, so that nothing in it can be trusted. */
bool elf_file_has_changed(const ElfFile *file);

/* Returns the section, and its header if `header` is not NULL; NULL if it is absent or empty. */
Elf_Scn *elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header);
/* Whether the DWARF section with this suffix, such as "info", is there, compressed or not. */
bool elf_file_has_dwarf(const ElfFile *file, const char *suffix);

/* Makes sections look empty from now on. `names` ends with NULL. The file is not changed. */
void elf_file_hide_sections(const ElfFile *file, const char *const *names);

/* The bytes of a section as they are in the file; empty if it is absent. */
Code elf_file_section_bytes(const ElfFile *file, const char *name);

/* The loaded bytes in [start, end), cut at the end of their segment. Empty if there are none. */
Code elf_file_bytes(const ElfFile *file, uint64_t start, uint64_t end);

/* The same for those within `reach` of `address`, in its segment. */
Code elf_file_bytes_around(const ElfFile *file, uint64_t address, uint64_t reach);
/* The bytes from `address` on, if the process cannot have changed them. */
Code elf_file_constant_bytes(const ElfFile *file, uint64_t address);

/* Finds the address that code at this file offset has. False if no segment of code is there. */
bool elf_file_code_address(const ElfFile *file, uint64_t offset, uint64_t size, uint64_t *address);

/*
 * Finds, in the index of the unwind tables, the last function that starts at or before
 * `address`, and where the next one starts. That works on a stripped file too.
 */
bool elf_file_indexed_function(const ElfFile *file, uint64_t address, uint64_t *start,
                               uint64_t *next);
