#include "process/cpu_load.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"

enum {
    IDLE_FIELD = 3, /* after user, nice and system; iowait is next */
    STEAL_FIELD = 7,
};

typedef struct {
    int64_t time, own_cpu_ns;
    cpu_set_t online;
    int64_t idle_ns[CPU_SETSIZE], stolen_ns[CPU_SETSIZE];
} Reading;

struct CpuLoad {
    Reading before, now;
};

CpuLoad *cpu_load_new(void)
{
    return g_new0(CpuLoad, 1);
}

void cpu_load_free(CpuLoad *load)
{
    g_free(load);
}

static void read_cpu_line(Reading *reading, const char *after_cpu)
{
    char *cursor;
    uint64_t cpu = g_ascii_strtoull(after_cpu, &cursor, 10);
    int64_t ticks[STEAL_FIELD + 1], tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    for (int field = 0; field <= STEAL_FIELD; field++)
        ticks[field] = g_ascii_strtoll(cursor, &cursor, 10);
    if (cpu < CPU_SETSIZE) {
        CPU_SET(cpu, &reading->online);
        reading->idle_ns[cpu] = (ticks[IDLE_FIELD] + ticks[IDLE_FIELD + 1]) * tick_ns;
        reading->stolen_ns[cpu] = ticks[STEAL_FIELD] * tick_ns;
    }
}

void cpu_load_update(CpuLoad *load)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    load->before = load->now;
    load->now = (Reading){clock_now(), .own_cpu_ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec};
    g_autofree char *text = procfs_read("/proc/stat");
    for (const char *line = text; line && (line = strstr(line + 1, "\ncpu"));)
        read_cpu_line(&load->now, line + strlen("\ncpu"));
}

CpuSpare cpu_load_spare(const CpuLoad *load, pid_t tid)
{
    const Reading *before = &load->before, *now = &load->now;
    cpu_set_t allowed;
    if (sched_getaffinity(tid, sizeof allowed, &allowed) != 0)
        return (CpuSpare){0};
    CPU_AND(&allowed, &allowed, &now->online);
    CpuSpare spare = {(unsigned)CPU_COUNT(&allowed), .all_cpus = (unsigned)CPU_COUNT(&now->online)};
    if (!before->time || !spare.all_cpus)
        return spare;
    spare.offered_ns = (now->time - before->time) * spare.allowed_cpus;
    spare.idle_ns = (now->own_cpu_ns - before->own_cpu_ns) * spare.allowed_cpus / spare.all_cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        spare.idle_ns += MAX(now->idle_ns[cpu] - before->idle_ns[cpu], 0);
        spare.offered_ns -=
            CLAMP(now->stolen_ns[cpu] - before->stolen_ns[cpu], 0, now->time - before->time);
    }
    return spare;
}
