/* Reconstruction of a process's memory map from its core file. */
#pragma once

#include "core/core_file.h"
#include "process/files.h"
#include "process/maps.h"

/*
 * `program`, if not NULL, is the absolute path of the executable. Adds to `unchecked` the path of
 * each file whose first bytes the core lacks, so that its build cannot be verified. Returns NULL,
 * with an error, if `program` is the wrong build, or if it is NULL and the core lists no files.
 */
MemoryMap *core_map_read(CoreFile *core, const FileView *files, const char *program,
                         GPtrArray *unchecked, GError **error);
