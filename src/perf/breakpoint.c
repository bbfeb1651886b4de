#include "perf/breakpoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/error.h"
#include "perf/access.h"

enum {
    TRIALS = 5,
    HITS_PER_TRIAL = 40,
};

struct perf_event_attr breakpoint_attributes(uint64_t address)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = address,
        .bp_len = arch_native()->breakpoint_size,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .remove_on_exec = true,
    };
}

static char *explain_refusal(void)
{
    int level = perf_paranoid_level();
    if (level > 2)
        return g_strdup_printf(
            "kernel.perf_event_paranoid is %d, which forbids them\nRun stackshot as root, or allow "
            "them until the next boot: sudo sysctl kernel.perf_event_paranoid=2",
            level);
    return g_strdup_printf(
        "perf_event_open is forbidden here, though kernel.perf_event_paranoid (%d) allows it\n"
        "In a container, add --cap-add=PERFMON, or run stackshot on the host.",
        level);
}

static char *explain_errno(int code)
{
    switch (code) {
    case EACCES:
    case EPERM:
        return explain_refusal();
    case ENOSPC:
        return g_strdup(
            "the CPU's are in use\nEnd the debugger, or the other stackshot, that has them.");
    case EMFILE:
    case ENFILE:
        return g_strdup(
            "each thread needs a descriptor for each, and there are too few\nRaise `ulimit -Hn`.");
    case ENOMEM:
        return g_strdup("no more memory may be locked for their samples\nRaise `ulimit -l` or "
                        "kernel.perf_event_mlock_kb, or run stackshot as root.");
    default:
        return g_strdup_printf(
            "%s\nThey need Linux 5.13 with CONFIG_HAVE_HW_BREAKPOINT, and a machine that has "
            "debug registers.",
            g_strerror(code));
    }
}

void breakpoint_set_error(int code, GError **error)
{
    g_autofree char *reason = explain_errno(code);
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "cannot set hardware breakpoints: %s",
                reason);
}

static void do_nothing(void)
{
    __asm__ volatile("");
}

int64_t breakpoint_measure_hit_ns(void)
{
    void (*volatile function)(void) = do_nothing;
    struct perf_event_attr attributes = breakpoint_attributes((uintptr_t)function);
    attributes.disabled = false;
    int fd = perf_event_open(&attributes, 0, -1);
    if (fd < 0)
        return 0;
    int64_t fastest_ns = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t start = clock_now();
        for (int hit = 0; hit < HITS_PER_TRIAL; hit++)
            function();
        fastest_ns = MIN(fastest_ns, clock_now() - start);
    }
    close(fd);
    return fastest_ns / HITS_PER_TRIAL;
}
