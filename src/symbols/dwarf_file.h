/*
 * A DwarfFile is the DWARF of one ELF file, opened with libdw. The dwz supplementary file is found
 * here and handed to libdw, which would otherwise open an untrusted path by itself.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/debug_file.h"

typedef struct {
    Dwarf *dwarf;  /* NULL if the file has no readable DWARF */
    char *problem; /* why some or all of it cannot be used, and the remedy; or NULL */

    /* The rest is private. */
    ElfFile *own_copy, *shared_file;
    Dwarf *shared;
} DwarfFile;

/*
 * Opens the DWARF of `file`, which must outlive the result. Takes ownership of `shared_file`, the
 * dwz supplementary file; if that is NULL and `file` needs one, searches for it.
 */
DwarfFile dwarf_file_open(const ElfFile *file, DebugSearch *search, ElfFile *shared_file);

/* Opens only .debug_frame, which is quick however large the other sections are. */
DwarfFile dwarf_file_open_frames(const ElfFile *file);

/* Frees the members of `dwarf`. */
void dwarf_file_clear(DwarfFile *dwarf);

/* Returns the build ID of the file's dwz supplementary file, which the caller frees; or NULL. */
char *dwarf_file_shared_id(const ElfFile *file);
/* Opens the dwz supplementary file of `file`. Returns NULL if it is not on this machine. */
ElfFile *dwarf_file_find_shared(const ElfFile *file, const DebugSearch *search);
