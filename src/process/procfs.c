#include "process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

enum {
    MAX_DESCRIPTORS = 32768,
    SPARE_DESCRIPTORS = 512,
};

/* Fields of /proc/PID/stat, as proc(5) counts them. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILDREN_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_CHILDREN_MAJOR_FAULTS = 13,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_CHILDREN_USER_TIME = 16,
    STAT_CHILDREN_SYSTEM_TIME = 17,
    STAT_NICE = 19,
    STAT_START_TIME = 22,
    STAT_RESIDENT = 24,
    STAT_CPU = 39,
    STAT_EXIT_CODE = 52,
};

/* The kernel allocates the lowest free descriptor, so a high number means that few are left. */
static int highest_kept_descriptor;

void procfs_reserve_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    int usable = (int)MIN(limit.rlim_cur, (rlim_t)MAX_DESCRIPTORS);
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
    uint64_t numbers[STAT_EXIT_CODE + 1] = {0};
    const char *space = close + 1;
    int field = STAT_STATE;
    for (; field < STAT_EXIT_CODE && (space = strchr(space + 1, ' ')); field++)
        numbers[field + 1] = g_ascii_strtoull(space, NULL, 10);
    stat->parent = (pid_t)numbers[STAT_PARENT];
    stat->flags = numbers[STAT_FLAGS];
    stat->has_had_children = numbers[STAT_CHILDREN_FAULTS] > 0;
    stat->start_ticks = numbers[STAT_START_TIME];
    stat->own = (ProcUsage){numbers[STAT_USER_TIME], numbers[STAT_SYSTEM_TIME],
                            numbers[STAT_MAJOR_FAULTS], numbers[STAT_MINOR_FAULTS]};
    stat->children =
        (ProcUsage){numbers[STAT_CHILDREN_USER_TIME], numbers[STAT_CHILDREN_SYSTEM_TIME],
                    numbers[STAT_CHILDREN_MAJOR_FAULTS], numbers[STAT_CHILDREN_FAULTS]};
    stat->resident_pages = numbers[STAT_RESIDENT];
    stat->nice = (int)numbers[STAT_NICE]; /* strtoull negates one that has a minus sign */
    stat->cpu = (int)numbers[STAT_CPU];
    stat->exit_status = (int)numbers[STAT_EXIT_CODE];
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

uint64_t procfs_signal_set(const char *text, const char *key)
{
    return g_ascii_strtoull(procfs_field(text, key), NULL, 16);
}

void procfs_parse_numbers(const char *text, GArray *numbers)
{
    for (char *end; g_ascii_isdigit(*text); text = end + strspn(end, " \t")) {
        unsigned number = (unsigned)g_ascii_strtoull(text, &end, 10);
        g_array_append_val(numbers, number);
    }
}

bool procfs_split_fields(char *line, char **fields, unsigned count)
{
    char *rest;
    for (unsigned i = 0; i < count; i++)
        if (!(fields[i] = strtok_r(i ? NULL : line, " \t", &rest)))
            return false;
    return true;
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

int64_t procfs_age_ns(const ProcStat *stat)
{
    struct timespec since_boot;
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return since_boot.tv_sec * NS_PER_SECOND + since_boot.tv_nsec -
           (int64_t)stat->start_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

time_t procfs_start_time(pid_t pid)
{
    ProcStat stat;
    return procfs_read_stat(pid, &stat) ? time(NULL) - procfs_age_ns(&stat) / NS_PER_SECOND : 0;
}

/* The auxiliary vector has the addresses of the program, loader and stack, which an exec sets. */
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

/* There are none before Linux 5.12, and the same bits were PF_VCPU and PF_USED_ASYNC. */
bool procfs_is_kernel_worker(unsigned long flags, const char *release)
{
    struct utsname name;
    if (!(flags & (TASK_FLAG_IO_WORKER | TASK_FLAG_USER_WORKER)) || (!release && uname(&name) != 0))
        return false;
    return strverscmp(release ? release : name.release, "5.12") >= 0;
}
