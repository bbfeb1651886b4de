#include "sampler/cpu_timer.h"

#include <math.h>
#include <unistd.h>

#include "perf/access.h"
#include "process/process.h"

/* Snapshots divide longer runs than this well enough. */
#define MAX_BURST_NS (2 * NS_PER_MS)
#define MIN_CPU_SHARE 0.001
#define MIN_PERIOD_NS (10 * NS_PER_US) /* the kernel's own minimum */

enum {
    MIN_RUNS = 3,
    RUNS_PER_CAPTURE = 2, /* that stackshot causes, by preempting the thread and by stopping it */
    /* Each timer locks 68 KiB, and other users have little of that left over from snapshots. */
    MAX_TIMERS_OF_ROOT = 512,
    MAX_TIMERS = 48,
};

/* The limit on locked memory is for the whole of stackshot. */
static unsigned open_count;

bool cpu_timer_is_on(const CpuTimer *timer)
{
    return timer->shot.fd >= 0;
}

void cpu_timer_close(CpuTimer *timer)
{
    open_count -= cpu_timer_is_on(timer);
    timer->is_ruled_out = true;
    one_shot_close(&timer->shot);
}

/* Its sleeps since the last call, which cost more to read than its runs; 0 at the first call. */
static int64_t count_sleeps(CpuTimer *timer, Task *task)
{
    char status[TASK_STATUS_SIZE];
    int64_t before = timer->sleeps;
    timer->sleeps = task_read_status(task, status, sizeof status)
                        ? procfs_number(status, "voluntary_ctxt_switches")
                        : -1;
    return before < 0 ? 0 : timer->sleeps - before;
}

/* A thread that is only preempted often has no bursts whose start a snapshot could favour. */
static bool runs_in_bursts(CpuTimer *timer, Task *task)
{
    int64_t now = clock_now(), cpu_ns = (int64_t)(task->counts.cpu_ns - timer->counts.cpu_ns);
    timer->own_runs += task->status == TASK_ASLEEP ? 0 : RUNS_PER_CAPTURE;
    int64_t runs = (int64_t)(task->counts.runs - timer->counts.runs) - timer->own_runs;
    if (timer->since && runs < MIN_RUNS && cpu_ns < MIN_RUNS * MAX_BURST_NS)
        return false;
    bool is_bursty = timer->since && cpu_ns < runs * MAX_BURST_NS &&
                     (double)cpu_ns >= MIN_CPU_SHARE * (double)(now - timer->since);
    if (is_bursty)
        is_bursty = cpu_ns <
                    (count_sleeps(timer, task) - timer->own_runs / RUNS_PER_CAPTURE) * MAX_BURST_NS;
    else
        timer->sleeps = -1;
    timer->since = now;
    timer->counts = task->counts;
    timer->own_runs = 0;
    return is_bursty;
}

/* An exponential period makes every instant of CPU time equally likely, from the very first. */
static void arm(CpuTimer *timer, int64_t mean_period_ns, const Task *task)
{
    double period = -log(1 - g_random_double()) * (double)mean_period_ns;
    timer->period_ns = MAX((int64_t)period, MIN_PERIOD_NS);
    timer->counts = task->counts;
    g_strlcpy(timer->name, task->name, sizeof timer->name);
    one_shot_arm_after(&timer->shot, timer->period_ns);
}

static void start(CpuTimer *timer, int64_t mean_period_ns, const Task *task)
{
    if (open_count >= (geteuid() == 0 ? MAX_TIMERS_OF_ROOT : MAX_TIMERS) ||
        perf_access() == PERF_ACCESS_NONE ||
        !one_shot_open(&timer->shot, task->tid, task->process->arch,
                       task->process->has_frame_chain))
        return;
    open_count++;
    if (!procfs_may_keep(timer->shot.fd)) {
        cpu_timer_close(timer);
        return;
    }

    arm(timer, mean_period_ns, task);
}

int64_t cpu_timer_update(CpuTimer *timer, int64_t mean_period_ns, Task *task, OneShotSample *sample)
{
    if (!cpu_timer_is_on(timer)) {
        if (mean_period_ns && !timer->is_ruled_out && !task->needs_whole_stack &&
            task->process->run_counts == RUN_COUNTS_SCHEDSTAT && runs_in_bursts(timer, task))
            start(timer, mean_period_ns, task);
        return 0;
    }
    if (!one_shot_take(&timer->shot, sample))
        return 0;
    /* The timer was off from its sample until now, and the sample stands for that time too. */
    int64_t off_ns = (int64_t)(task->counts.cpu_ns - timer->counts.cpu_ns) - timer->period_ns;
    bool may_have_execed = !g_str_equal(timer->name, task->name);
    arm(timer, mean_period_ns, task);
    if (may_have_execed || timer->shot.arch != task->process->arch) {
        one_shot_sample_clear(sample);
        return 0;
    }
    return mean_period_ns + MAX(off_ns, 0);
}
