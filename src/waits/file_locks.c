/*
 * The holders come from the "lock:" lines of /proc/PID/fdinfo. /proc/locks would not do: it names
 * the process that took a lock, and after `flock 9` in a shell script that process has exited.
 */
#include "waits/file_locks.h"

#include <fcntl.h>
#include <sys/file.h>

#include "waits/descriptors.h"
#include "waits/holders.h"

/* A line is "lock:\t1: POSIX  ADVISORY  WRITE 4312 08:01:1234 0 EOF". */
enum {
    FAMILY_FIELD = 2,
    MODE_FIELD = 4,
    FIRST_FIELD = 7,
    LAST_FIELD = 8,
};

enum {
    COMPAT_SETLKW64 = 14, /* F_SETLKW64, which only 32-bit programs have */
};

typedef struct {
    const char *family; /* "POSIX", "OFDLCK" or "FLOCK", as in fdinfo */
    bool exclusive;
    int64_t first, last;
    pid_t pid;
    const Descriptor *descriptor;
} LockRequest;

/* Locks with one owner never conflict. A process owns POSIX locks, and an open file the rest. */
static bool has_same_owner(const LockRequest *request, const char *family, pid_t pid, int fd)
{
    return pid == request->pid && g_str_equal(family, request->family) &&
           (g_str_equal(family, "POSIX") || fd == request->descriptor->fd);
}

static bool line_conflicts(char *line, const LockRequest *request, pid_t pid, int fd)
{
    char *fields[LAST_FIELD + 1];
    if (!procfs_split_fields(line, fields, G_N_ELEMENTS(fields)))
        return false;
    const char *family = fields[FAMILY_FIELD];
    int64_t last = g_str_equal(fields[LAST_FIELD], "EOF")
                       ? INT64_MAX
                       : g_ascii_strtoll(fields[LAST_FIELD], NULL, 10);
    return g_str_equal(fields[0], "lock:") && !g_str_equal(family, "LEASE") &&
           g_str_equal(family, "FLOCK") == g_str_equal(request->family, "FLOCK") &&
           (request->exclusive || g_str_equal(fields[MODE_FIELD], "WRITE")) &&
           g_ascii_strtoll(fields[FIRST_FIELD], NULL, 10) <= request->last &&
           last >= request->first && !has_same_owner(request, family, pid, fd);
}

static bool holds_conflicting_lock(const Descriptor *candidate, pid_t pid, const void *data)
{
    const LockRequest *request = data;
    g_autofree char *info = descriptor_info(candidate);
    if (!info || candidate->device != request->descriptor->device ||
        candidate->inode != request->descriptor->inode)
        return false;
    g_auto(GStrv) lines = g_strsplit(info, "\n", -1);
    for (char **line = lines; *line; line++)
        if (line_conflicts(*line, request, pid, candidate->fd))
            return true;
    return false;
}

/* If `request.family` is NULL, the lock's range is unknown, so its holders are not looked for. */
static Wait lock_wait(Waits *waits, Task *task, LockRequest request)
{
    Wait wait = {.kind = WAIT_FILE_LOCK};
    g_auto(Descriptor) descriptor = {0};
    if (!descriptor_at_instant(waits, task, (int)task->call.args[0], &descriptor))
        return wait;
    wait.object = descriptor_object(waits, &descriptor);
    if (!request.family)
        return wait;
    request.pid = task->process->pid;
    request.descriptor = &descriptor;
    Wait held = wait;
    holders_add_openers(waits, &held,
                        &(OpenerQuery){.link = descriptor.link,
                                       .waiter_pid = request.pid,
                                       .accepts = holds_conflicting_lock,
                                       .data = &request});
    /* Had the lock been released since the instant, the waiter would have been woken. */
    return task_is_in_same_sleep(task) ? held : wait;
}

Wait flock_wait(Waits *waits, Task *task)
{
    return lock_wait(waits, task,
                     (LockRequest){.family = "FLOCK", .exclusive = task->call.args[1] & LOCK_EX});
}

/* Makes l_start count from the start of the file. False for SEEK_END, or on failure. */
static bool resolve_range(const Task *task, struct flock *lock)
{
    if (lock->l_whence != SEEK_CUR)
        return lock->l_whence == SEEK_SET;
    g_autofree char *info =
        descriptor_info(&(Descriptor){.tid = task->tid, .fd = (int)task->call.args[0]});
    return info &&
           !__builtin_add_overflow(lock->l_start, procfs_number(info, "pos"), &lock->l_start);
}

/*
 * struct flock of a 32-bit program, for F_SETLKW; then its struct flock64, for the other commands.
 */
typedef struct {
    int16_t type, whence;
    int32_t start, length;
} CompatFlock;

typedef struct __attribute__((packed)) {
    int16_t type, whence;
    int64_t start, length;
} CompatFlock64;

static bool read_request(const Task *task, int command, struct flock *lock)
{
    uint64_t address = task->call.args[2];
    if (task->process->arch->word_size == 8)
        return task_read_memory(task, address, lock, sizeof *lock);
    CompatFlock64 wide;
    if (command == F_SETLKW) {
        CompatFlock narrow;
        if (!task_read_memory(task, address, &narrow, sizeof narrow))
            return false;
        wide = (CompatFlock64){narrow.type, narrow.whence, narrow.start, narrow.length};
    } else if (!task_read_memory(task, address, &wide, sizeof wide)) {
        return false;
    }
    *lock = (struct flock){
        .l_type = wide.type, .l_whence = wide.whence, .l_start = wide.start, .l_len = wide.length};
    return true;
}

Wait fcntl_wait(Waits *waits, Task *task)
{
    int command = (int)task->call.args[1];
    if (command != F_SETLKW && command != COMPAT_SETLKW64 && command != F_OFD_SETLKW)
        return (Wait){.kind = WAIT_KERNEL};
    struct flock lock;
    int64_t end;
    if (!read_request(task, command, &lock) || !resolve_range(task, &lock) ||
        __builtin_add_overflow(lock.l_start, lock.l_len, &end) || MAX(lock.l_start, end) < 0)
        return lock_wait(waits, task, (LockRequest){0});
    LockRequest request = {
        .family = command == F_OFD_SETLKW ? "OFDLCK" : "POSIX",
        .exclusive = lock.l_type == F_WRLCK,
        .first = MIN(lock.l_start, end),
        .last = lock.l_len ? MAX(lock.l_start, end) - 1 : INT64_MAX,
    };
    return lock_wait(waits, task, request);
}
