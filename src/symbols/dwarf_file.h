/* Opening the DWARF of a file, without letting libdw go and open others on its own. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/debug_file.h"

typedef struct {
    Dwarf *dwarf;  /* NULL if it has none that can be read */
    char *problem; /* why some or all of it cannot be used, and the remedy; or NULL */

    /* The rest is private. */
    ElfFile *own_copy, *shared_file;
    Dwarf *shared;
} DwarfFile;

/* `file` must outlive the result. `shared_file`, which may be NULL, is taken over. */
DwarfFile dwarf_file_open(const ElfFile *file, DebugSearch *search, ElfFile *shared_file);

/* Only its .debug_frame, which is quick however large the rest is. */
DwarfFile dwarf_file_open_frames(const ElfFile *file);

void dwarf_file_clear(DwarfFile *dwarf);

/* The build ID of the part that dwz moved out of it, for the caller to free; or NULL. */
char *dwarf_file_shared_id(const ElfFile *file);
/* That part, if it is on this machine. */
ElfFile *dwarf_file_find_shared(const ElfFile *file, const DebugSearch *search);
