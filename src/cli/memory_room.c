#include "cli/memory_room.h"

#include <string.h>

#include "process/procfs.h"

/* Version 1 has a huge number where version 2 has "max". */
#define NO_LIMIT (INT64_C(1) << 60)

static int64_t read_limit(const char *directory, const char *name)
{
    g_autofree char *text = procfs_read("%s/%s", directory, name);
    return text && g_ascii_isdigit(text[0]) ? MIN(g_ascii_strtoll(text, NULL, 10), NO_LIMIT)
                                            : NO_LIMIT;
}

/* The memory that the kernel cannot just drop. */
static int64_t read_anonymous(const char *directory, bool is_version_1)
{
    g_autofree char *text = procfs_read("%s/memory.stat", directory);
    g_autofree char *lines = g_strconcat("\n", text, NULL);
    const char *key = is_version_1 ? "\ntotal_rss " : "\nanon ", *found = strstr(lines, key);
    return found ? g_ascii_strtoll(found + strlen(key), NULL, 10) : 0;
}

static int64_t room_in(const char *directory, bool is_version_1, int64_t free_swap)
{
    int64_t limit = read_limit(directory, is_version_1 ? "memory.limit_in_bytes" : "memory.max");
    if (limit == NO_LIMIT)
        return INT64_MAX;
    int64_t swap = is_version_1 ? read_limit(directory, "memory.memsw.limit_in_bytes") - limit
                                : read_limit(directory, "memory.swap.max");
    int64_t room = limit + MIN(swap, free_swap) - read_anonymous(directory, is_version_1);
    return MAX(room, 0);
}

/* A container may see its own cgroup at the mount, so directories that are missing are passed. */
static int64_t least_room(const char *mount, const char *path, bool is_version_1, int64_t free_swap)
{
    int64_t least = INT64_MAX;
    g_autofree char *root = g_build_filename(mount, is_version_1 ? "memory" : NULL, NULL);
    g_autofree char *directory = g_strconcat(root, path, NULL);
    for (char *end = directory + strlen(directory); end;
         end = strrchr(directory + strlen(root), '/')) {
        *end = '\0';
        int64_t room = room_in(directory, is_version_1, free_swap);
        least = MIN(least, room);
    }
    return least;
}

int64_t memory_room(const char *groups, const char *mount, int64_t free_swap)
{
    int64_t least = INT64_MAX;
    g_auto(GStrv) lines = g_strsplit(groups, "\n", 0);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* "id:controllers:path" */
        if (g_strv_length(fields) < 3 || strstr(fields[2], "/..") ||
            (fields[1][0] && !g_str_equal(fields[1], "memory")))
            continue;
        int64_t room = least_room(mount, fields[2], fields[1][0], free_swap);
        least = MIN(least, room);
    }
    return least;
}
