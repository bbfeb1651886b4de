/*
 * An ElfFile is an open ELF file, or a copy of one in memory, with access to its headers, sections
 * and bytes. Addresses are the file's own virtual addresses, without a load bias.
 */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <sys/stat.h>

#include "arch/arch.h"

typedef struct {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    const Arch *arch; /* NULL for a CPU that stackshot does not support */
    uint64_t entry;
    GElf_Phdr dynamic;     /* PT_DYNAMIC; zeros if it has none */
    uint64_t dynamic_bias; /* in a copy from a process, the bias that ld.so added to .dynamic */
    GArray *segments;      /* GElf_Phdr, the loadable ones */
    char *build_id;        /* in hexadecimal; NULL if it has none */
    struct stat status;    /* as of when it was opened; zeros for a copy from a process */

    /* The rest is private to this folder. */
    uint64_t eh_frame_hdr; /* its address; 0 if there is none */
    int fd;
    bool is_mapped;
    void *memory;
} ElfFile;

/* These take ownership of `fd` or `memory`, and return NULL unless it is ELF. `fd` may be -1. */
ElfFile *elf_file_from_fd(int fd);
ElfFile *elf_file_from_memory(void *memory, size_t size);
/* Opens an independent handle, with its own hidden sections. NULL if the file has changed. */
ElfFile *elf_file_reopen(const ElfFile *file);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* Returns the file's current path, which the caller frees; NULL for a copy from a process. */
char *elf_file_path(const ElfFile *file);

/* Whether the file is mmapped and was overwritten since it was opened, so cannot be trusted. */
bool elf_file_has_changed(const ElfFile *file);

/* Returns the section, and its header if `header` is not NULL; NULL if it is absent or empty. */
Elf_Scn *elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header);
/* Whether the DWARF section with this suffix, such as "info", is there, compressed or not. */
bool elf_file_has_dwarf(const ElfFile *file, const char *suffix);

/* Makes sections look empty from now on. `names` ends with NULL. The file is not changed. */
void elf_file_hide_sections(const ElfFile *file, const char *const *names);

/* The bytes of a section as they are in the file; empty if it is absent. */
Bytes elf_file_section_bytes(const ElfFile *file, const char *name);

/* The loaded bytes in [start, end), cut at the end of their segment. Empty if there are none. */
Bytes elf_file_bytes(const ElfFile *file, uint64_t start, uint64_t end);

/* The loaded bytes up to `distance` before and after `address`, within its segment. */
Bytes elf_file_bytes_around(const ElfFile *file, uint64_t address, uint64_t distance);
/* The bytes from `address` to the end of its segment; empty if the segment is writable. */
Bytes elf_file_constant_bytes(const ElfFile *file, uint64_t address);

/*
 * For a mapping of `size` bytes at file offset `offset`, finds the virtual address of its start.
 * Returns false if it overlaps no executable segment.
 */
bool elf_file_code_address(const ElfFile *file, uint64_t offset, uint64_t size, uint64_t *address);

/*
 * Finds in .eh_frame_hdr the last function that starts at or before `address`, and where the next
 * function starts (UINT64_MAX if there is none). This works on a stripped file too.
 */
bool elf_file_indexed_function(const ElfFile *file, uint64_t address, uint64_t *start,
                               uint64_t *next);
