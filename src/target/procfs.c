#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 32768,
    SPARE_DESCRIPTORS = 512,
};

/* Fields of /proc/PID/stat, as proc(5) counts them. */
enum {
    STAT_STATE = 3,
    STAT_FLAGS = 9,
    STAT_CHILDREN_FAULTS = 11,
    STAT_START_TIME = 22,
};

/* Descriptors are handed out lowest first, so a high one means that few are left. */
static int highest_kept_descriptor;

void procfs_reserve_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    int usable = (int)MIN(limit.rlim_cur, (rlim_t)MOST_DESCRIPTORS);
    highest_kept_descriptor = usable - MIN(usable / 2, SPARE_DESCRIPTORS);
    int last = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, usable - 1);
    if (last >= 0)
        close(last);
}

bool procfs_may_keep(int fd)
{
    return fd <= highest_kept_descriptor;
}

bool thread_file_read(ThreadFile *file, int task_dir, pid_t tid, bool keep_open, char *text,
                      size_t size)
{
    if (file->fd < 0) {
        char path[64];
        if (task_dir < 0)
            g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, file->name);
        else
            g_snprintf(path, sizeof path, "%d/%s", tid, file->name);
        file->fd = openat(task_dir, path, O_RDONLY | O_CLOEXEC);
        if (file->fd < 0)
            return false;
    }
    ssize_t length = pread(file->fd, text, size - 1, 0);
    int read_errno = errno;
    if (!keep_open || !procfs_may_keep(file->fd))
        thread_file_close(file);
    errno = read_errno;
    text[MAX(length, 0)] = '\0';
    return length >= 0;
}

void thread_file_close(ThreadFile *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

char *procfs_read(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

char *procfs_read_link(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_file_read_link(path, NULL);
}

bool procfs_parse_stat(const char *text, ProcStat *stat)
{
    /* The name may itself hold parentheses, spaces and newlines. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ')
        return false;
    g_strlcpy(stat->name, open + 1, MIN((size_t)(close - open), sizeof stat->name));
    stat->state = close[2];
    uint64_t numbers[STAT_START_TIME + 1] = {0};
    const char *space = close + 1;
    int field = STAT_STATE;
    for (; field < STAT_START_TIME && (space = strchr(space + 1, ' ')); field++)
        numbers[field + 1] = g_ascii_strtoull(space, NULL, 10);
    stat->flags = numbers[STAT_FLAGS];
    stat->has_had_children = numbers[STAT_CHILDREN_FAULTS] > 0;
    stat->start_ticks = numbers[STAT_START_TIME];
    return field >= STAT_FLAGS;
}

bool procfs_read_stat(pid_t tid, ProcStat *stat)
{
    g_autofree char *text = procfs_read("/proc/%d/task/%d/stat", tid, tid);
    return text && procfs_parse_stat(text, stat);
}

const char *procfs_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return "";
}

int64_t procfs_number(const char *text, const char *key)
{
    return g_ascii_strtoll(procfs_field(text, key), NULL, 10);
}

void procfs_parse_numbers(const char *text, GArray *numbers)
{
    for (char *end; g_ascii_isdigit(*text); text = end + strspn(end, " \t")) {
        unsigned number = (unsigned)g_ascii_strtoull(text, &end, 10);
        g_array_append_val(numbers, number);
    }
}

static GArray *read_inner_ids(pid_t tid, const char *key)
{
    GArray *ids = g_array_new(false, false, sizeof(unsigned));
    g_autofree char *status = procfs_read("/proc/%d/status", tid);
    procfs_parse_numbers(procfs_field(status, key), ids);
    return ids;
}

unsigned procfs_namespace_depth(pid_t tid)
{
    g_autoptr(GArray) ids = read_inner_ids(tid, "NSpid");
    return MAX(ids->len, 1U) - 1;
}

pid_t procfs_inner_id(pid_t tid, const char *key, unsigned depth)
{
    g_autoptr(GArray) ids = read_inner_ids(tid, key);
    return depth < ids->len ? (pid_t)g_array_index(ids, unsigned, depth) : 0;
}

time_t procfs_start_time(pid_t pid)
{
    ProcStat stat;
    if (!procfs_read_stat(pid, &stat))
        return 0;
    struct timespec since_boot;
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return time(NULL) - since_boot.tv_sec + (time_t)stat.start_ticks / sysconf(_SC_CLK_TCK);
}

/* The auxiliary vector has the addresses of the program, its loader and its stack. */
char *procfs_image_identity(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", tid);
    g_autofree char *program = procfs_read_link("/proc/%d/exe", tid);
    g_autofree char *vector = NULL;
    size_t size;
    if (!program || !g_file_get_contents(path, &vector, &size, NULL))
        return NULL;
    return g_compute_checksum_for_data(G_CHECKSUM_MD5, (const uint8_t *)vector, size);
}
