/* A SourceCache reads each source file once, and returns the text of its lines. */
#pragma once

#include "process/files.h"
#include "symbols/symbol_options.h"

typedef struct SourceCache SourceCache;

/* `options` must outlive the result. */
SourceCache *source_cache_new(const SymbolOptions *options);
void source_cache_free(SourceCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceCache, source_cache_free)

/*
 * Returns the text of a line without its indentation, which the caller frees. Returns NULL if the
 * line is blank or missing, or if the target's user could not read the file. `mtime` gets the
 * file's modification time, or 0.
 */
char *source_cache_line(SourceCache *cache, const FileView *files, const char *path, unsigned line,
                        time_t *mtime);
