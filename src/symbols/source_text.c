#include "symbols/source_text.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SOURCE_SIZE = 32 * 1024 * 1024,
    MAX_LINE_LENGTH = 300,
};

struct SourceCache {
    const SymbolOptions *options;
    GHashTable *files; /* Source */
};

typedef struct {
    GPtrArray *lines; /* NULL if the file could not be read */
    time_t mtime;
} Source;

static void source_free(void *data)
{
    Source *source = data;
    g_clear_pointer(&source->lines, g_ptr_array_unref);
    g_free(source);
}

SourceCache *source_cache_new(const SymbolOptions *options)
{
    SourceCache *cache = g_new(SourceCache, 1);
    cache->options = options;
    cache->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_free);
    return cache;
}

void source_cache_free(SourceCache *cache)
{
    g_hash_table_unref(cache->files);
    g_free(cache);
}

static GPtrArray *split_lines(char *text)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    if (g_str_has_prefix(text, "\xef\xbb\xbf")) /* a byte order mark */
        text += 3;
    for (char *line; (line = strsep(&text, "\n"));) {
        g_strdelimit(g_strstrip(line), "\t", ' ');
        g_ptr_array_add(lines, line[0] ? g_strndup(line, strnlen(line, MAX_LINE_LENGTH)) : NULL);
    }
    return lines;
}

/* The longest prefix wins, and "." stands for every relative path. The caller frees the result. */
static char *apply_source_map(const GArray *map, const char *path)
{
    const SourceMapping *best = NULL;
    for (unsigned i = 0; map && i < map->len; i++) {
        const SourceMapping *mapping = &g_array_index(map, SourceMapping, i);
        size_t length = strlen(mapping->from);
        bool fits = g_str_equal(mapping->from, ".") ? !g_path_is_absolute(path)
                                                    : g_str_has_prefix(path, mapping->from) &&
                                                          (path[length] == '/' || !path[length]);
        if (fits && (!best || length > strlen(best->from)))
            best = mapping;
    }
    if (!best)
        return g_strdup(path);
    return g_build_filename(best->to,
                            path + (g_str_equal(best->from, ".") ? 0 : strlen(best->from)), NULL);
}

static Source read_source(const FileView *files, const char *path)
{
    int fd = -1;
    for (Root root = TARGET_ROOT; fd < 0 && root <= STACKSHOT_ROOT; root++)
        fd = file_view_open_as_user(files, root, path);
    if (fd < 0)
        return (Source){0};
    struct stat info = {0};
    size_t size =
        fstat(fd, &info) == 0 && info.st_size <= MAX_SOURCE_SIZE ? (size_t)info.st_size : 0;
    g_autofree char *text = g_malloc0(size + 1);
    bool whole = read(fd, text, size) == (ssize_t)size;
    close(fd);
    return (Source){whole ? split_lines(text) : NULL, info.st_mtime};
}

char *source_cache_line(SourceCache *cache, const FileView *files, const char *path, unsigned line,
                        time_t *mtime)
{
    *mtime = 0;
    g_autofree char *mapped = path ? apply_source_map(cache->options->source_map, path) : NULL;
    if (!mapped || !g_path_is_absolute(mapped))
        return NULL;
    /* The same path can be another file in another container. */
    g_autofree char *view = file_view_key(files), *key = g_strconcat(view, ":", path, NULL);
    Source *source = g_hash_table_lookup(cache->files, key);
    if (!source) {
        source = g_new(Source, 1);
        *source = read_source(files, mapped);
        g_hash_table_insert(cache->files, g_steal_pointer(&key), source);
    }
    *mtime = source->mtime;
    const GPtrArray *lines = source->lines;
    return lines && line >= 1 && line <= lines->len ? g_strdup(lines->pdata[line - 1]) : NULL;
}
