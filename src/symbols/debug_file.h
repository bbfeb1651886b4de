/* Finding the separate file that holds a stripped binary's debug information. */
#pragma once

#include "symbols/elf_file.h"
#include "target/files.h"

/*
 * Looks by build ID and by .gnu_debuglink, in the target's file system and in ours, for a file
 * that provably belongs to `binary`, which the target knows as `path`. NULL if there is none.
 */
ElfFile *debug_file_find(const ElfFile *binary, const char *path, const FileView *files);
