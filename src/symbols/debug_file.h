/* Finding a file's debug information where it has been put aside. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol_options.h"
#include "target/files.h"

typedef struct {
    const FileView *files;
    const SymbolOptions *options;
    const char *path; /* of the file whose debug information is sought */
    char *rejected;   /* is set to the path of one that belongs to another build; free it */
} DebugSearch;

/* By build ID or .gnu_debuglink. Returns NULL if there is none that belongs to `binary`. */
ElfFile *debug_file_find(DebugSearch *search, const ElfFile *binary);

/* The part that dwz moved out of several files, which each name it and give its build ID. */
ElfFile *debug_file_find_shared(DebugSearch *search, const char *name, const char *build_id);
