#include "process/sleep_clock.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "process/process.h"

#define MAX_OFFSET_AGE_NS (10 * NS_PER_SECOND)
#define MEASURE_TIMEOUT_NS (20 * NS_PER_MS) /* a real-time thread may never let ours run */

typedef struct {
    _Atomic int64_t offset_ns; /* the monotonic clock less this CPU's */
    _Atomic bool is_known;
    int64_t tried_at;
} CpuClock;

static CpuClock cpu_clocks[CPU_SETSIZE];

/* 0 if it is absent. The file begins with the thread's name, which is too short to fake this. */
static int64_t parse_exec_start(const char *text)
{
    const char *line = text ? strstr(text, "\nse.exec_start    ") : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? (int64_t)(g_ascii_strtod(colon + 1, NULL) * NS_PER_MS) : 0;
}

static void *measure_offset(void *data)
{
    CpuClock *clock = data;
    struct timespec used;
    int64_t now = clock_now();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used); /* this brings exec_start up to date */
    g_autofree char *text = procfs_read("/proc/thread-self/sched");
    int64_t exec_start = parse_exec_start(text);
    if (exec_start && clock_now() - now < NS_PER_MS) {
        clock->offset_ns = now - exec_start;
        clock->is_known = true;
    }
    return NULL;
}

/* A CPU outside our own mask may be kept free on purpose, so nothing is run there. */
static void measure_cpu(int cpu)
{
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0 || !CPU_ISSET(cpu, &set))
        return;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof set, &set);
    pthread_t thread;
    struct timespec deadline = clock_timespec(clock_now() + MEASURE_TIMEOUT_NS);
    if (pthread_create(&thread, &attributes, measure_offset, &cpu_clocks[cpu]) == 0 &&
        pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) != 0)
        pthread_detach(thread);
    pthread_attr_destroy(&attributes);
}

static const CpuClock *clock_of(int cpu)
{
    if (cpu < 0 || cpu >= CPU_SETSIZE)
        return NULL;
    CpuClock *clock = &cpu_clocks[cpu];
    int64_t now = clock_now();
    if (!clock->tried_at ||
        now - clock->tried_at > (clock->is_known ? MAX_OFFSET_AGE_NS : NS_PER_SECOND)) {
        clock->tried_at = now;
        measure_cpu(cpu);
    }
    return clock->is_known ? clock : NULL;
}

bool sleep_clock_last_ran(Task *task, int64_t *time)
{
    char text[512];
    ThreadFile file = {"sched", -1};
    if (task->process->dump || task->status != TASK_ASLEEP ||
        !thread_file_read(&file, task->process->task_dir, task->tid, false, text, sizeof text) ||
        !task_is_unchanged(task))
        return false;
    int64_t exec_start = parse_exec_start(text);
    const CpuClock *clock = exec_start ? clock_of(task->stat.cpu) : NULL;
    if (clock)
        *time = exec_start + clock->offset_ns;
    return clock;
}
