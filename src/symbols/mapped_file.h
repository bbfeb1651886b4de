/*
 * These functions open the exact ELF file that a process has mapped, even if the file has since
 * been deleted or replaced.
 */
#pragma once

#include "process/process.h"
#include "symbols/elf_file.h"

/*
 * Opens the file of `mapping`, whose `header` must not be NULL. If the file cannot be opened,
 * returns a copy of its loaded segments, or failing that NULL. In both cases `problem` gets a
 * message to follow the path, which the caller frees.
 */
ElfFile *mapped_file_open(const Process *process, const Mapping *mapping, char **problem);

/* Returns the mapping's path without the kernel's " (deleted)" suffix. The caller frees it. */
char *mapped_file_path(const Mapping *mapping);
