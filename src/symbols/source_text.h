/* The text of source lines. */
#pragma once

#include "symbols/symbol_options.h"
#include "target/files.h"

typedef struct SourceCache SourceCache;

/* `options` must outlive the result. */
SourceCache *source_cache_new(const SymbolOptions *options);
void source_cache_free(SourceCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceCache, source_cache_free)

/*
 * Returns a line without its indentation, for the caller to free. NULL if it is blank, or if the
 * file is not one that the target's user could read. `edited` gets the file's time.
 */
char *source_cache_line(SourceCache *cache, const FileView *files, const char *path, unsigned line,
                        time_t *edited);
