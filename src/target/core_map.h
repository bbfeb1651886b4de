/* The memory map of the process in a core file. */
#pragma once

#include "target/core_file.h"
#include "target/files.h"
#include "target/maps.h"

/*
 * `program`, if not NULL, is the absolute path to take the executable from. Adds to `unchecked`
 * the path of each file of which the core has nothing to check it by. The map points into `core`.
 * Returns NULL, with an error, if `program` is the wrong one or is needed.
 */
MemoryMap *core_map_read(CoreFile *core, const FileView *files, const char *program,
                         GPtrArray *unchecked, GError **error);
