/* Getting hold of the very file that a process has mapped, whatever has become of its path. */
#pragma once

#include "symbols/elf_file.h"
#include "target/process.h"

/*
 * `mapping` has a header. Returns NULL if the file is not to be had. If that is so, or only part
 * of it is, `problem` gets words to follow its path, which the caller frees.
 */
ElfFile *mapped_file_open(const Process *process, const Mapping *mapping, char **problem);

/* Its path without the kernel's mark for one that is deleted. The caller frees it. */
char *mapped_file_path(const Mapping *mapping);
