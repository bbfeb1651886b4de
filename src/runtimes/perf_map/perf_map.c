/* The runtime for any JIT that writes a perf map or a jitdump file, which is read as it grows. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "runtimes/perf_map/code_map.h"

enum {
    MAX_READ_SIZE = 16 * 1024 * 1024,
    MAX_FILE_SIZE = 1024 * 1024 * 1024,
    TAIL_SIZE = 64,
};

#define REREAD_INTERVAL_NS (5 * NS_PER_MS)

typedef struct PerfFile {
    CodeMap map;
    char *path;
    bool is_jitdump;
    off_t offset; /* of the first byte that is yet to be parsed */
    /* The bytes before `offset`. If they change, the file was rewritten and not appended to. */
    uint8_t tail[TAIL_SIZE];
    int64_t last_read_ns;
    /* The perf map beside a jitdump, whose end may still be in its writer's buffer; or NULL. */
    struct PerfFile *fallback;
} PerfFile;

/* A map does not say who wrote it. */
static CodeMap new_map(RuntimeHost *host)
{
    static const struct {
        const char *module;
        RuntimeKind runtime;
    } writers[] = {
        {"libjvm.so", RUNTIME_JVM},
        {"node", RUNTIME_V8},
        {"libnode.so*", RUNTIME_V8},
        {"mono*", RUNTIME_MONO},
    };
    CodeMap map = code_map_new(host);
    for (size_t i = 0; i < G_N_ELEMENTS(writers) && !map.runtime; i++)
        if (runtime_find_module(host, writers[i].module).module)
            map.runtime = writers[i].runtime;
    return map;
}

/* Anyone can write to /tmp, and an earlier process may have had the same PID. */
static int open_if_trusted(const RuntimeHost *host, const char *path, off_t *size)
{
    const Process *process = host->process;
    int fd = file_view_open(process->files, file_view_process_root(process->files), path);
    struct stat info;
    if (fd < 0)
        return -1;
    const char *problem =
        fstat(fd, &info) < 0 || (info.st_uid != 0 && info.st_uid != file_view_uid(process->files))
            ? "belongs to another user"
        : info.st_mtime + 1 < procfs_start_time(process->pid) ? "is older than the process"
                                                              : NULL;
    if (!problem) {
        *size = MIN(info.st_size, (off_t)MAX_FILE_SIZE);
        return fd;
    }
    profile_add_note(host->profile, "%s %s, so its names are not used.", path, problem);
    close(fd);
    return -1;
}

static void read_tail(int fd, off_t end, uint8_t *tail)
{
    memset(tail, 0, TAIL_SIZE);
    if (pread(fd, tail, (size_t)MIN(end, TAIL_SIZE), MAX(end - TAIL_SIZE, 0)) < 0)
        tail[0] = 1;
}

static void read_new_records(PerfFile *file)
{
    off_t size;
    int fd = open_if_trusted(file->map.host, file->path, &size);
    if (fd < 0)
        return;
    uint8_t tail[TAIL_SIZE];
    read_tail(fd, file->offset, tail);
    if (memcmp(tail, file->tail, sizeof tail) != 0) {
        code_map_clear(&file->map);
        file->map = new_map(file->map.host);
        file->offset = 0;
    }
    for (size_t used = 1; used > 0 && file->offset < size; file->offset += (off_t)used) {
        size_t wanted = (size_t)MIN(size - file->offset, (off_t)MAX_READ_SIZE);
        g_autofree uint8_t *bytes = g_malloc(wanted);
        ssize_t got = pread(fd, bytes, wanted, file->offset);
        Bytes fresh = {bytes, (size_t)MAX(got, 0), 0};
        used = file->is_jitdump ? code_map_read_jitdump(&file->map, fresh)
                                : code_map_read_perf_map(&file->map, fresh);
    }
    read_tail(fd, file->offset, file->tail);
    close(fd);
}

/* A JIT mmaps its jitdump file, so that perf can find it. */
static char *find_jitdump(const Process *process)
{
    for (unsigned i = 0; i < process->map->mappings->len; i++) {
        const char *path = g_array_index(process->map->mappings, Mapping, i).path;
        if (g_str_has_suffix(path, ".dump") && strstr(path, "/jit-"))
            return g_strdup(file_view_inner_path(process->files, path));
    }
    return NULL;
}

/* Takes ownership of `path`, which may be NULL. Returns NULL unless the file can be used. */
static PerfFile *open_file(RuntimeHost *host, char *path, bool is_jitdump)
{
    off_t size;
    int fd = path ? open_if_trusted(host, path, &size) : -1;
    if (fd < 0) {
        g_free(path);
        return NULL;
    }
    close(fd);
    PerfFile file = {.map = new_map(host), .path = path, .is_jitdump = is_jitdump};
    return g_memdup2(&file, sizeof file);
}

static void *attach(RuntimeHost *host)
{
    const Process *process = host->process;
    if (process->dump)
        return NULL;
    pid_t pid = process->namespace_depth
                    ? procfs_inner_id(process->pid, "NSpid", process->namespace_depth)
                    : process->pid;
    PerfFile *map = open_file(host, g_strdup_printf("/tmp/perf-%d.map", pid), false),
             *jitdump = open_file(host, find_jitdump(process), true);
    if (jitdump)
        jitdump->fallback = map;
    return jitdump ? jitdump : map;
}

static void perf_file_free(void *data)
{
    PerfFile *file = data;
    g_clear_pointer(&file->fallback, perf_file_free);
    code_map_clear(&file->map);
    g_free(file->path);
    g_free(file);
}

static ManagedCode *find_code(void *data, uint64_t address)
{
    PerfFile *file = data;
    if (clock_now() - file->last_read_ns > REREAD_INTERVAL_NS) {
        read_new_records(file);
        file->last_read_ns = clock_now();
    }
    ManagedCode *code = code_map_find(&file->map, address);
    return code || !file->fallback ? code : find_code(file->fallback, address);
}

const RuntimeClass perf_runtime = {
    .attach = attach,
    .free = perf_file_free,
    .find_code = find_code,
    .compiles = true,
};
