#include "watch/thread_reader.h"

#include <linux/futex.h>

#include "base/clock.h"

enum {
    TEXT_SIZE = 512,
    STATUS_SIZE = 4096,
    /* /proc/PID/syscall has the call's number, six arguments, the stack pointer and the pc. */
    MAX_SYSCALL_FIELDS = 9,
    CONTENDED_LOCK = 2,
    STOPPED_PLACE = 1,
};

ThreadReader thread_reader_new(pid_t tid)
{
    return (ThreadReader){.tid = tid,
                          .schedstat = {"schedstat", -1},
                          .syscall = {"syscall", -1},
                          .io = {"io", -1},
                          .status = {"status", -1},
                          .stat = {"stat", -1}};
}

void thread_reader_clear(ThreadReader *reader)
{
    ThreadFile *files[] = {&reader->schedstat, &reader->syscall, &reader->io, &reader->status,
                           &reader->stat};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        thread_file_close(files[i]);
}

static unsigned parse_fields(const char *text, uint64_t *fields, unsigned max_count)
{
    unsigned count = 0;
    for (char *end; count < max_count; text = end, count++) {
        fields[count] = g_ascii_strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    return count;
}

static PlaceKind kind_of_call(const char *call, const uint64_t *arguments)
{
    static const char *const waits[] = {"poll",           "ppoll",         "select",
                                        "pselect6",       "accept",        "accept4",
                                        "read",           "recvfrom",      "recvmsg",
                                        "pause",          "rt_sigsuspend", "rt_sigtimedwait",
                                        "io_uring_enter", "io_getevents",  "semop",
                                        "semtimedop",     "msgrcv",        NULL};
    if (g_str_has_prefix(call, "epoll"))
        return PLACE_EVENT_LOOP;
    if (g_str_has_suffix(call, "nanosleep"))
        return PLACE_SLEEP;
    if (!g_str_equal(call, "futex"))
        return g_strv_contains(waits, call) ? PLACE_WAIT : PLACE_BLOCKED;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    bool is_lock = operation == FUTEX_LOCK_PI ||
                   (operation == FUTEX_WAIT && (uint32_t)arguments[2] == CONTENDED_LOCK);
    return is_lock ? PLACE_BLOCKED : PLACE_WAIT;
}

static bool read_place(ThreadReader *reader, int task_dir, const Arch *arch, Reading *reading)
{
    char text[TEXT_SIZE];
    uint64_t fields[MAX_SYSCALL_FIELDS];
    if (!thread_file_read(&reader->syscall, task_dir, reader->tid, true, text, sizeof text))
        return false;
    unsigned count = parse_fields(text, fields, MAX_SYSCALL_FIELDS);
    reading->is_asleep = count >= 3;
    if (!reading->is_asleep)
        return true;
    const char *call = count == MAX_SYSCALL_FIELDS ? arch->syscall_name((long)fields[0]) : NULL;
    reading->kind = call ? kind_of_call(call, fields + 1) : PLACE_BLOCKED;
    reading->place = progress_place_at(fields[count - 1], fields[count - 2]);
    return fields[count - 1] != 0; /* a zombie has no registers */
}

static void read_io(ThreadReader *reader, int task_dir, Reading *reading)
{
    char text[TEXT_SIZE];
    if (!thread_file_read(&reader->io, task_dir, reader->tid, true, text, sizeof text))
        return;
    int64_t reads = procfs_number(text, "syscr"), writes = procfs_number(text, "syscw");
    reading->has_read = reader->last.time_ns && reads != reader->reads;
    reading->has_written = reader->last.time_ns && writes != reader->writes;
    reader->reads = reads;
    reader->writes = writes;
}

/* This file is the dearest, so it is read only if a switch is the one sign of progress left. */
static void read_sleeps(ThreadReader *reader, int task_dir, uint64_t switches, Reading *reading)
{
    char text[STATUS_SIZE];
    bool is_needed = !reading->is_asleep && !(reading->has_read && reading->has_written);
    if (switches == 0)
        return;
    if (!is_needed ||
        !thread_file_read(&reader->status, task_dir, reader->tid, true, text, sizeof text)) {
        reader->are_sleeps_current = false;
        return;
    }
    int64_t sleeps = procfs_number(text, "voluntary_ctxt_switches");
    reading->sleeps = (unsigned)MIN(
        reader->are_sleeps_current ? (uint64_t)(sleeps - reader->sleeps) : switches, switches);
    reader->sleeps = sleeps;
    reader->are_sleeps_current = true;
}

/* A thread that is stopped in a system call looks as if it still waited there. */
static void check_if_stopped(ThreadReader *reader, int task_dir, Reading *reading)
{
    char text[2 * TEXT_SIZE];
    ProcStat stat;
    if (thread_file_read(&reader->stat, task_dir, reader->tid, true, text, sizeof text) &&
        procfs_parse_stat(text, &stat) && stat.state == 'T') {
        reading->place = STOPPED_PLACE;
        reading->kind = PLACE_BLOCKED;
    }
}

bool thread_reader_read(ThreadReader *reader, int task_dir, const Arch *arch, Reading *reading)
{
    char text[TEXT_SIZE];
    uint64_t counts[3]; /* time on a CPU, time queued, and runs */
    if (!thread_file_read(&reader->schedstat, task_dir, reader->tid, true, text, sizeof text) ||
        parse_fields(text, counts, 3) != 3)
        return false;
    const Reading last = reader->last;
    uint64_t switches = counts[2] - reader->runs;
    /* A kernel that does not keep these counts gives zeros. */
    *reading = (Reading){.time_ns = clock_now(),
                         .has_run = switches > 0 || counts[0] != reader->cpu_ns || !counts[2]};
    reader->longest_queue_ns =
        last.time_ns && switches <= 2 ? (int64_t)(counts[1] - reader->queued_ns) : 0;
    if (reading->has_run || !last.is_asleep) {
        if (!read_place(reader, task_dir, arch, reading))
            return false;
        read_io(reader, task_dir, reading);
        read_sleeps(reader, task_dir, counts[2] ? switches : 1, reading);
    } else {
        reading->is_asleep = true;
        reading->place = last.place;
        reading->kind = last.kind;
        if (last.has_run)
            check_if_stopped(reader, task_dir, reading);
    }
    reader->cpu_ns = counts[0];
    reader->queued_ns = counts[1];
    reader->runs = counts[2];
    reader->last = *reading;
    return true;
}
