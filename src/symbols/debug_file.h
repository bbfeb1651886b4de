/*
 * A separate debug file holds the DWARF that was stripped from an ELF file. These functions search
 * the local file systems for one.
 */
#pragma once

#include "process/files.h"
#include "symbols/elf_file.h"
#include "symbols/symbol_options.h"

typedef struct {
    const FileView *files;
    const SymbolOptions *options;
    const char *path; /* of the file whose debug information is sought */
    char *rejected;   /* gets the path of the first candidate from another build; free it */
} DebugSearch;

/* Searches by build ID and .gnu_debuglink. Returns NULL if no file matches `binary`. */
ElfFile *debug_file_find(DebugSearch *search, const ElfFile *binary);

/*
 * Searches for a dwz supplementary file, which holds the DWARF that several files share. `name` and
 * `build_id` come from .gnu_debugaltlink. Returns NULL if no file matches.
 */
ElfFile *debug_file_find_shared(DebugSearch *search, const char *name, const char *build_id);
