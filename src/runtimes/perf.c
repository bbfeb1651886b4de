/* Any JIT that writes a perf map or a jitdump file. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtimes/code_map.h"
#include "target/clock.h"

enum {
    LARGEST_READ = 16 * 1024 * 1024,
    LARGEST_FILE = 1024 * 1024 * 1024,
    TAIL_SIZE = 64,
};

#define REREAD_NS (5 * NS_PER_MS)

typedef struct {
    CodeMap map;
    char *path;
    bool is_jitdump;
    off_t taken;
    /* What came last, which tells a file that grew from one written anew. */
    uint8_t tail[TAIL_SIZE];
    int64_t read_at;
} PerfFile;

/* /tmp is anyone's, and an earlier process may have had the same ID. */
static int open_if_trusted(const RuntimeHost *host, const char *path, off_t *size)
{
    const Process *process = host->process;
    int fd = file_view_open(process->files, file_view_own_root(process->files), path);
    struct stat info;
    if (fd < 0)
        return -1;
    const char *fault =
        fstat(fd, &info) < 0 || (info.st_uid != 0 && info.st_uid != file_view_uid(process->files))
            ? "belongs to another user"
        : info.st_mtime + 1 < procfs_start_time(process->pid) ? "is older than the process"
                                                              : NULL;
    if (!fault) {
        *size = MIN(info.st_size, (off_t)LARGEST_FILE);
        return fd;
    }
    profile_add_note(host->profile, "%s %s, so its names are not used.", path, fault);
    close(fd);
    return -1;
}

static void read_tail(int fd, off_t end, uint8_t *tail)
{
    memset(tail, 0, TAIL_SIZE);
    if (pread(fd, tail, (size_t)MIN(end, TAIL_SIZE), MAX(end - TAIL_SIZE, 0)) < 0)
        tail[0] = 1;
}

static void catch_up(PerfFile *file)
{
    off_t size;
    int fd = open_if_trusted(file->map.host, file->path, &size);
    if (fd < 0)
        return;
    uint8_t tail[TAIL_SIZE];
    read_tail(fd, file->taken, tail);
    if (memcmp(tail, file->tail, sizeof tail) != 0) {
        code_map_clear(&file->map);
        file->map = code_map_new(file->map.host);
        file->taken = 0;
    }
    for (size_t used = 1; used > 0 && file->taken < size; file->taken += (off_t)used) {
        size_t wanted = (size_t)MIN(size - file->taken, (off_t)LARGEST_READ);
        g_autofree uint8_t *bytes = g_malloc(wanted);
        ssize_t got = pread(fd, bytes, wanted, file->taken);
        Code fresh = {bytes, (size_t)MAX(got, 0), 0};
        used = file->is_jitdump ? code_map_read_jitdump(&file->map, fresh)
                                : code_map_read_perf_map(&file->map, fresh);
    }
    read_tail(fd, file->taken, file->tail);
    close(fd);
}

/* A JIT maps its jitdump file, so that perf can find it. */
static char *find_jitdump(const Process *process)
{
    for (unsigned i = 0; i < process->map->mappings->len; i++) {
        const char *path = g_array_index(process->map->mappings, Mapping, i).path;
        if (g_str_has_suffix(path, ".dump") && strstr(path, "/jit-"))
            return g_strdup(file_view_inner_path(process->files, path));
    }
    return NULL;
}

static void *attach(RuntimeHost *host)
{
    const Process *process = host->process;
    if (process->core)
        return NULL;
    g_autofree char *path = find_jitdump(process);
    bool is_jitdump = path != NULL;
    if (!path)
        path = g_strdup_printf("/tmp/perf-%d.map", process->namespace_depth
                                                       ? procfs_inner_id(process->pid, "NSpid",
                                                                         process->namespace_depth)
                                                       : process->pid);
    off_t size;
    int fd = open_if_trusted(host, path, &size);
    if (fd < 0)
        return NULL;
    close(fd);
    PerfFile *file = g_new(PerfFile, 1);
    *file = (PerfFile){
        .map = code_map_new(host), .path = g_steal_pointer(&path), .is_jitdump = is_jitdump};
    return file;
}

static void perf_file_free(void *data)
{
    PerfFile *file = data;
    code_map_clear(&file->map);
    g_free(file->path);
    g_free(file);
}

static ManagedCode *find_code(void *data, uint64_t address)
{
    PerfFile *file = data;
    if (clock_now() - file->read_at > REREAD_NS) {
        catch_up(file);
        file->read_at = clock_now();
    }
    return code_map_find(&file->map, address);
}

const RuntimeClass perf_runtime = {
    .attach = attach,
    .free = perf_file_free,
    .find_code = find_code,
    .shortfall = "The perf map lacks it. Java writes its map once, so run `jcmd PID "
                 "Compiler.perfmap` again.",
};
