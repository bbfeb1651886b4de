#include "process/ports.h"

#include <dirent.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "process/listing.h"
#include "process/procfs.h"

enum {
    MAX_OFFERED = 8,
    MAX_LINE = 512,
    MAX_LINK = 64,
    /* The columns of /proc/net/tcp and the like. */
    COLUMN_LOCAL_ADDRESS = 1,
    COLUMN_STATE = 3,
    COLUMN_INODE = 9,
};

typedef struct {
    unsigned port;
    bool has_listener;
    GHashTable *links;   /* "socket:[INODE]", for each socket of the port */
    GArray *other_ports; /* unsigned: those of the other listeners */
} PortSearch;

static void add_socket(PortSearch *search, char *line, bool is_udp)
{
    char *columns[COLUMN_INODE + 1];
    if (!procfs_split_fields(line, columns, G_N_ELEMENTS(columns)))
        return;
    const char *colon = strchr(columns[COLUMN_LOCAL_ADDRESS], ':');
    if (!colon)
        return;
    unsigned port = (unsigned)g_ascii_strtoull(colon + 1, NULL, 16);
    /* A UDP socket that is bound and not connected is in TCP_CLOSE. */
    bool listens =
        g_ascii_strtoull(columns[COLUMN_STATE], NULL, 16) == (is_udp ? TCP_CLOSE : TCP_LISTEN);
    if (port == search->port && (listens || !is_udp)) {
        search->has_listener |= listens;
        g_hash_table_add(search->links, g_strdup_printf("socket:[%s]", columns[COLUMN_INODE]));
    } else if (listens && !is_udp) {
        g_array_append_val(search->other_ports, port);
    }
}

static void read_table(PortSearch *search, const char *path, bool is_udp)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (char line[MAX_LINE]; fgets(line, sizeof line, file);)
        add_socket(search, line, is_udp);
    fclose(file);
}

static bool holds_any(pid_t pid, GHashTable *links)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    bool holds = false;
    for (const struct dirent *entry; !holds && (entry = readdir(directory));) {
        char link[MAX_LINK] = "";
        holds = readlinkat(dirfd(directory), entry->d_name, link, sizeof link - 1) > 0 &&
                g_hash_table_contains(links, link);
    }
    closedir(directory);
    return holds;
}

static int by_nearness(const void *left, const void *right, void *port)
{
    int a = *(const int *)left, b = *(const int *)right, wanted = GPOINTER_TO_INT(port);
    return ABS(a - wanted) != ABS(b - wanted) ? ABS(a - wanted) - ABS(b - wanted) : a - b;
}

static void set_no_listener(const PortSearch *search, GError **error)
{
    g_array_sort_with_data(search->other_ports, by_nearness, GINT_TO_POINTER(search->port));
    g_autoptr(GString) near = g_string_new(NULL);
    for (unsigned i = 0, offered = 0; i < search->other_ports->len && offered < MAX_OFFERED; i++) {
        unsigned port = g_array_index(search->other_ports, unsigned, i);
        if (i == 0 || port != g_array_index(search->other_ports, unsigned, i - 1))
            g_string_append_printf(near, "%s%u", offered++ ? ", " : "Near ports in use: ", port);
    }
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_ENDED,
                "nothing listens on port %u\n%s%sFor a port inside a container, select the "
                "container with --cgroup.",
                search->port, near->str, near->len ? "\n" : "");
}

bool port_add_servers(unsigned port, GArray *pids, GError **error)
{
    g_autoptr(GHashTable) links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) other_ports = g_array_new(false, false, sizeof(unsigned));
    PortSearch search = {port, false, links, other_ports};
    read_table(&search, "/proc/net/tcp", false);
    read_table(&search, "/proc/net/tcp6", false);
    read_table(&search, "/proc/net/udp", true);
    read_table(&search, "/proc/net/udp6", true);
    if (!search.has_listener) {
        set_no_listener(&search, error);
        return false;
    }
    g_autoptr(GArray) all = listing_all();
    unsigned before = pids->len;
    for (unsigned i = 0; i < all->len; i++)
        if (holds_any(g_array_index(all, pid_t, i), links))
            g_array_append_val(pids, g_array_index(all, pid_t, i));
    if (pids->len > before)
        return true;
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "the process that listens on port %u belongs to another user or PID namespace\n"
                "Run, outside any container: sudo stackshot --port %u",
                port, port);
    return false;
}
