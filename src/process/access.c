#include "process/access.h"

#include <errno.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "process/memory.h"
#include "process/procfs.h"

/* Another stackshot detaches within microseconds, but a debugger stays attached. */
enum {
    TRACER_CHECKS = 20,
    TRACER_CHECK_GAP_US = 5000,
};

#define CONTAINER_REMEDY                                                                           \
    "Start the container with --cap-add=SYS_PTRACE (in Kubernetes, add SYS_PTRACE to "             \
    "securityContext.capabilities), or run stackshot on the host."

static char *explain_missing_capability(const Refusal *refusal)
{
    int pid = refusal->pid;
    if (refusal->is_root)
        return g_strdup_printf("cannot trace process %d: %s lacks CAP_SYS_PTRACE\n%s", pid,
                               refusal->in_container ? "this container" : "root here",
                               refusal->in_container
                                   ? CONTAINER_REMEDY
                                   : "Run stackshot from a shell or service that keeps it.");
    g_autofree char *sudo = g_strdup_printf(
        "Run: sudo stackshot -p %d%s", pid,
        refusal->in_container ? "\nIn a container, root too needs --cap-add=SYS_PTRACE." : "");
    if (refusal->owner)
        return g_strdup_printf("process %d belongs to another user, %s\n%s", pid, refusal->owner,
                               sudo);
    if (!refusal->target_is_dumpable)
        return g_strdup_printf("process %d is closed to its own user: it is setuid, has changed "
                               "its user or has turned off core dumps\n%s",
                               pid, sudo);
    if (refusal->yama_scope > 0)
        return g_strdup_printf(
            "cannot trace process %d: Yama's kernel.yama.ptrace_scope is %d, which allows %s\n%s\n"
            "Or allow it until the next boot: sudo sysctl kernel.yama.ptrace_scope=0%s",
            pid, refusal->yama_scope,
            refusal->yama_scope == 1 ? "tracing only one's own descendants" : "only root to trace",
            sudo, refusal->yama_scope == 1 ? "\nOr start it with: stackshot run -- COMMAND" : "");
    return g_strdup_printf("cannot trace process %d: it has a group or capability that you lack, "
                           "or a security module forbids it\n%s",
                           pid, sudo);
}

char *refusal_explain(const Refusal *refusal)
{
    if (refusal->ptrace_is_filtered)
        return g_strdup_printf(
            "cannot trace process %d: a seccomp filter forbids ptrace here\n%s", refusal->pid,
            refusal->in_container ? CONTAINER_REMEDY
                                  : "Run stackshot from outside this sandbox or service.");
    if (refusal->yama_scope >= 3)
        return g_strdup_printf("cannot trace process %d: Yama's kernel.yama.ptrace_scope is 3, "
                               "which forbids all tracing, even by root\nOnly a reboot with a "
                               "lower value in /etc/sysctl.d undoes that.",
                               refusal->pid);
    if (!refusal->has_cap_sys_ptrace)
        return explain_missing_capability(refusal);
    return g_strdup_printf("cannot trace process %d, even with CAP_SYS_PTRACE: a security module "
                           "forbids it, or it is in an outer user namespace\nLook for an AppArmor "
                           "or SELinux denial in dmesg, or run stackshot as root on the host.",
                           refusal->pid);
}

static bool is_in_container(void)
{
    return g_file_test("/.dockerenv", G_FILE_TEST_EXISTS) ||
           g_file_test("/run/.containerenv", G_FILE_TEST_EXISTS) || g_getenv("container") ||
           g_getenv("KUBERNETES_SERVICE_HOST");
}

/* No thread has the ID 0, so any error other than ESRCH comes from a seccomp filter. */
static bool is_ptrace_filtered(void)
{
    return ptrace(PTRACE_SEIZE, 0, NULL, NULL) < 0 && errno != ESRCH;
}

/* getpwuid would load the host's NSS modules, which a static build cannot do safely. */
static char *user_name(uid_t uid)
{
    FILE *file = fopen("/etc/passwd", "re");
    const struct passwd *entry = NULL;
    while (file && (entry = fgetpwent(file)) && entry->pw_uid != uid)
        continue;
    if (file)
        fclose(file);
    return entry ? g_strdup(entry->pw_name) : g_strdup_printf("uid %u", uid);
}

static void set_refusal_error(pid_t pid, pid_t tid, GError **error)
{
    g_autofree char *own_status = procfs_read("/proc/self/status");
    g_autofree char *status = procfs_read("/proc/%d/status", tid);
    g_autofree char *scope = procfs_read("/proc/sys/kernel/yama/ptrace_scope");
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", tid);
    uid_t uid = (uid_t)procfs_number(status, "Uid");
    g_autofree char *owner = uid == getuid() ? NULL : user_name(uid);
    uint64_t capabilities = g_ascii_strtoull(procfs_field(own_status, "CapEff"), NULL, 16);
    struct stat info; /* the /proc files of a process that is not dumpable belong to root */
    Refusal refusal = {
        .pid = pid,
        .owner = owner,
        .yama_scope = scope ? (int)g_ascii_strtoll(scope, NULL, 10) : 0,
        .has_cap_sys_ptrace = capabilities >> CAP_SYS_PTRACE & 1,
        .is_root = geteuid() == 0,
        .in_container = is_in_container(),
        .target_is_dumpable = stat(memory, &info) == 0 && info.st_uid == uid,
        .ptrace_is_filtered = is_ptrace_filtered(),
    };
    g_autofree char *message = refusal_explain(&refusal);
    g_set_error_literal(error, TARGET_ERROR, TARGET_ERROR_FAILED, message);
}

void access_set_no_such_process(pid_t pid, GError **error)
{
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_ENDED,
                "there is no process %d\nFind the ID with: pgrep -a NAME. Inside a container, "
                "IDs differ from the host's.",
                pid);
}

pid_t access_resolve_pid(pid_t id, GError **error)
{
    g_autofree char *self = procfs_read_link("/proc/self");
    if (!self || g_ascii_strtoll(self, NULL, 10) != getpid()) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "/proc is missing, or is that of another PID namespace\n"
                    "Mount it with: mount -t proc proc /proc");
        return 0;
    }
    g_autofree char *status = procfs_read("/proc/%d/status", id);
    pid_t pid = (pid_t)procfs_number(status, "Tgid");
    if (pid == getpid()) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "process %d is this stackshot itself\nGive the ID of another process.", id);
        return 0;
    }
    if (!pid && kill(id, 0) < 0 && errno == EPERM)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "process %d belongs to another user, and /proc hides it\n"
                    "Run: sudo stackshot -p %d",
                    id, id);
    else if (!pid)
        access_set_no_such_process(id, error);
    return pid;
}

static void set_no_live_thread_error(pid_t pid, GError **error)
{
    ProcStat stat;
    g_autofree char *status = procfs_read("/proc/%d/status", pid);
    if (!status || !procfs_read_stat(pid, &stat))
        access_set_no_such_process(pid, error);
    else if (stat.flags & TASK_FLAG_KERNEL_THREAD)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "process %d (%s) is a kernel thread, which has no user stack\n"
                    "See its kernel stack with: sudo cat /proc/%d/stack",
                    pid, stat.name, pid);
    else
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_ENDED,
                    "process %d (%s) is a zombie: it has exited, and has no stacks left\n"
                    "To see why its parent has not collected it: stackshot -p %d",
                    pid, stat.name, (int)procfs_number(status, "PPid"));
}

pid_t access_check(pid_t pid, const GArray *tids, GError **error)
{
    for (unsigned i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        ProcStat stat;
        if (!procfs_read_stat(tid, &stat) ||
            stat.flags & (TASK_FLAG_EXITING | TASK_FLAG_KERNEL_THREAD))
            continue;
        /*
         * process_vm_readv needs the same permission as an attach, so EFAULT means that we have it.
         */
        char byte;
        int reason = memory_read(tid, 0, &byte, 1) == 1 ? EFAULT : errno;
        if (reason == ESRCH)
            continue;
        if (reason == EFAULT && !is_ptrace_filtered())
            return tid;
        set_refusal_error(pid, tid, error);
        return 0;
    }
    set_no_live_thread_error(pid, error);
    return 0;
}

bool access_check_untraced(pid_t pid, GError **error)
{
    pid_t tracer = 0;
    for (int check = 0; check < TRACER_CHECKS; check++) {
        g_autofree char *status = procfs_read("/proc/%d/status", pid);
        tracer = (pid_t)procfs_number(status, "TracerPid");
        if (!tracer || tracer == getpid())
            return true;
        g_usleep(TRACER_CHECK_GAP_US);
    }
    g_autofree char *status = procfs_read("/proc/%d/status", tracer);
    ProcStat stat = {.name = "a program"};
    if (status)
        tracer = (pid_t)procfs_number(status, "Tgid");
    procfs_read_stat(tracer, &stat);
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "process %d is already traced by %s (process %d)\n"
                "A process can have only one tracer: detach that one, or sample with --stop none.",
                pid, stat.name, tracer);
    return false;
}
