#include "symbols/dpkg.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define DATABASE "/var/lib/dpkg/"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789+-."
#define MAX_SEARCH_NS (200 * NS_PER_MS)

enum {
    MAX_LINE_LENGTH = 4096,
    LIKELY_PREFIX_LENGTH = 4,
};

typedef struct {
    const FileView *files;
    const char *path;
    int64_t deadline;
} Search;

static FILE *open_in_database(const Search *search, const char *name)
{
    g_autofree char *path = g_strconcat(DATABASE, name, NULL);
    int fd = file_view_open_as_user(search->files, file_view_process_root(search->files), path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

static bool read_line(const Search *search, FILE *file, char *line)
{
    if (clock_now() > search->deadline || !fgets(line, MAX_LINE_LENGTH, file))
        return false;
    line[strcspn(line, "\n")] = '\0';
    return true;
}

/* The value of the line's field if that is `field`, and it is safe in a path; otherwise NULL. */
static const char *value_of(const char *line, const char *field)
{
    const char *value = g_str_has_prefix(line, field) ? line + strlen(field) : "";
    return value[0] && !value[strspn(value, NAME_CHARACTERS)] ? value : NULL;
}

/* Returns a new array of the installed packages, each as "name:architecture". */
static GPtrArray *list_packages(const Search *search)
{
    GPtrArray *packages = g_ptr_array_new_with_free_func(g_free);
    FILE *status = open_in_database(search, "status");
    if (!status)
        return packages;
    char line[MAX_LINE_LENGTH], name[MAX_LINE_LENGTH] = "";
    while (read_line(search, status, line)) {
        const char *package = value_of(line, "Package: "),
                   *architecture = value_of(line, "Architecture: ");
        if (package)
            g_strlcpy(name, package, sizeof name);
        if (architecture && name[0])
            g_ptr_array_add(packages, g_strconcat(name, ":", architecture, NULL));
    }
    fclose(status);
    return packages;
}

/* Packages may list a file under /lib or /bin, though those are links into /usr. */
static const char *without_usr(const char *path)
{
    return g_str_has_prefix(path, "/usr/") ? path + strlen("/usr") : path;
}

static bool list_has_path(const Search *search, const char *list)
{
    g_autofree char *name = g_strconcat("info/", list, ".list", NULL);
    FILE *file = open_in_database(search, name);
    if (!file)
        return false;
    bool found = false;
    for (char line[MAX_LINE_LENGTH]; !found && read_line(search, file, line);)
        found = g_str_equal(without_usr(line), without_usr(search->path));
    fclose(file);
    return found;
}

/* Looks either in the packages that are named like the file, or in the others. */
static char *search_packages(const Search *search, const GPtrArray *packages, bool is_likely)
{
    g_autofree char *file_name = g_path_get_basename(search->path);
    for (unsigned i = 0; i < packages->len && clock_now() <= search->deadline; i++) {
        const char *package = packages->pdata[i];
        if ((strncmp(package, file_name, LIKELY_PREFIX_LENGTH) == 0) != is_likely)
            continue;
        g_autofree char *name = g_strndup(package, strcspn(package, ":"));
        if (list_has_path(search, name) || list_has_path(search, package))
            return g_steal_pointer(&name);
    }
    return NULL;
}

char *dpkg_package_of(const FileView *files, const char *path)
{
    Search search = {files, file_view_inner_path(files, path), clock_now() + MAX_SEARCH_NS};
    g_autoptr(GPtrArray) packages = list_packages(&search);
    char *package = search_packages(&search, packages, true);
    return package ? package : search_packages(&search, packages, false);
}
