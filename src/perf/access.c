#include "perf/access.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "perf/event.h"
#include "process/procfs.h"

static PerfAccess found_access;
static int refusal; /* the errno of the last event that could not be opened */

/*
 * There, a cpu-clock event that reaches its PERF_EVENT_IOC_REFRESH limit, or is throttled, cancels
 * its hrtimer from the hrtimer's own handler. Commit eb3182ef0405 of Linux mends that. Vendors
 * backport it without changing the version, but there is no safe way to find out.
 */
bool perf_timers_hang_kernel(const char *release)
{
    return g_regex_match_simple("^6\\.(1[67](\\D|$)|18\\.0-(0\\.)?rc)", release, 0, 0);
}

static struct utsname kernel_name(void)
{
    struct utsname name = {0};
    uname(&name);
    return name;
}

static bool has_unsafe_timers(void)
{
    return perf_timers_hang_kernel(kernel_name().release);
}

bool perf_signals_are_prompt(void)
{
    return !strstr(kernel_name().version, "PREEMPT_RT");
}

static bool keep_event_open(bool exclude_kernel)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .disabled = true,
        .exclude_kernel = exclude_kernel,
    };
    bool is_open = perf_event_open(&attributes, 0, -1) >= 0;
    refusal = is_open ? refusal : errno;
    return is_open;
}

static void find_access(void)
{
    found_access = has_unsafe_timers()      ? PERF_ACCESS_NONE
                   : keep_event_open(false) ? PERF_ACCESS_FULL
                   : keep_event_open(true)  ? PERF_ACCESS_USER_ONLY
                                            : PERF_ACCESS_NONE;
}

PerfAccess perf_access(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_access);
    return found_access;
}

int perf_paranoid_level(void)
{
    g_autofree char *text = procfs_read("/proc/sys/kernel/perf_event_paranoid");
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

/* The sysctl gives EACCES. Levels above 2 are an addition of Debian and Ubuntu. */
static bool is_limited_by_sysctl(void)
{
    int level = perf_access() == PERF_ACCESS_NONE ? 3 : 2;
    return refusal == EACCES && perf_paranoid_level() >= level;
}

static bool is_filtered(void)
{
    g_autofree char *status = procfs_read("/proc/self/status");
    return procfs_number(status, "Seccomp") > 0;
}

char *perf_access_cause(void)
{
    if (has_unsafe_timers())
        return g_strdup("their timers can hang Linux 6.16 and 6.17");
    if (is_limited_by_sysctl())
        return g_strdup_printf("kernel.perf_event_paranoid is %d", perf_paranoid_level());
    return is_filtered() ? g_strdup("a seccomp filter forbids them")
                         : g_strdup_printf("perf_event_open: %s", g_strerror(refusal));
}

const char *perf_access_remedy(void)
{
    if (has_unsafe_timers())
        return "use an earlier or a later kernel";
    if (is_limited_by_sysctl())
        return geteuid() == 0 ? "add --cap-add=PERFMON to the container"
                              : "run as root, or `sysctl kernel.perf_event_paranoid=1`";
    return is_filtered() ? "add --cap-add=PERFMON to the container, or run stackshot on the host"
                         : "use a kernel that has CONFIG_PERF_EVENTS and lets root use it";
}
