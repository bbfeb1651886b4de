#include "support/machine.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "support/program.h"

bool is_root(void)
{
    return geteuid() == 0;
}

bool target_is_built(const char *name)
{
    g_autofree char *path = g_build_filename(g_getenv("STACKSHOT_TARGETS"), name, NULL);
    return (!ON_AARCH64 && !has_system_root()) || g_file_test(path, G_FILE_TEST_EXISTS);
}

bool has_system_root(void)
{
    return g_getenv("SYSTEM_ROOT") != NULL;
}

bool can_trace_any(void)
{
    g_autofree char *scope = file_text("/proc/sys/kernel/yama/ptrace_scope");
    return is_root() || !scope || scope[0] == '0';
}

static void breakpoint_site(void)
{
    __asm__ volatile("");
}

/* A virtual machine may accept a breakpoint and never report a hit, so this counts one. */
bool can_set_breakpoints(void)
{
    if (ON_AARCH64)
        return false;
    void (*volatile site)(void) = breakpoint_site;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attributes,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = (uintptr_t)site,
        .bp_len = sizeof(long),
        .exclude_kernel = true,
        .exclude_hv = true,
        .remove_on_exec = true, /* Linux 5.13 */
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    if (fd < 0)
        return false;
    site();
    uint64_t hits = 0;
    bool was_hit = read(fd, &hits, sizeof hits) == sizeof hits && hits == 1;
    close(fd);
    return was_hit;
}

bool anyone_can_set_breakpoints(void)
{
    return can_set_breakpoints() && anyone_can_open_perf_events();
}

static bool succeeds(const char *command)
{
    g_autoptr(Program) probe = program_run("%s", command);
    return probe->status == 0;
}

bool can_create_namespaces(void)
{
    return succeeds("unshare -mpf true");
}

bool can_preempt(void)
{
    struct utsname system;
    ck_assert_int_eq(uname(&system), 0);
    return strverscmp(system.release, "6.12") >= 0 || succeeds("chrt --fifo 1 true");
}

int slowness(void)
{
    const char *factor = g_getenv("SLOWNESS");
    return factor ? (int)g_ascii_strtoll(factor, NULL, 10) : 1;
}

bool kernel_dumps_here(void)
{
    g_autofree char *pattern = file_text("/proc/sys/kernel/core_pattern");
    g_autoptr(Program) probe = program_run("prlimit --core=unlimited true");
    return pattern && g_str_has_prefix(pattern, "core") && probe->status == 0;
}

bool can_open_perf_events(bool in_kernel)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .exclude_kernel = !in_kernel,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

bool anyone_can_open_perf_events(void)
{
    g_autofree char *level = file_text("/proc/sys/kernel/perf_event_paranoid");
    return can_open_perf_events(false) && level && g_ascii_strtoll(level, NULL, 10) <= 2;
}

int last_allowed_cpu(void)
{
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    int cpu = CPU_SETSIZE - 1;
    while (!CPU_ISSET(cpu, &set))
        cpu--;
    return cpu;
}

bool is_installed(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path != NULL;
}
