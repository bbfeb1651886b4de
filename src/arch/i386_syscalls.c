/*
 * The names of i386's system calls. A variant for wider types, such as futex_time64, is listed
 * under the name that the call has on a 64-bit system.
 */
#include "arch/x86.h"

#include <glib.h>

// clang-format off
static const char *const names[] = {
    [0] = "restart_syscall", "exit", "fork", "read", "write", "open", "close", "wait4", "creat",
    [9] = "link", "unlink", "execve", "chdir", "time", "mknod", "chmod", "lchown", "break",
    [18] = "oldstat", "lseek", "getpid", "mount", "umount", "setuid", "getuid", "stime", "ptrace",
    [27] = "alarm", "oldfstat", "pause", "utime", "stty", "gtty", "access", "nice", "ftime", "sync",
    [37] = "kill", "rename", "mkdir", "rmdir", "dup", "pipe", "times", "prof", "brk", "setgid",
    [47] = "getgid", "signal", "geteuid", "getegid", "acct", "umount2", "lock", "ioctl", "fcntl",
    [56] = "mpx", "setpgid", "ulimit", "oldolduname", "umask", "chroot", "ustat", "dup2", "getppid",
    [65] = "getpgrp", "setsid", "sigaction", "sgetmask", "ssetmask", "setreuid", "setregid",
    [72] = "rt_sigsuspend", "sigpending", "sethostname", "setrlimit", "getrlimit", "getrusage",
    [78] = "gettimeofday", "settimeofday", "getgroups", "setgroups", "old_select", "symlink",
    [84] = "oldlstat", "readlink", "uselib", "swapon", "reboot", "readdir", "mmap", "munmap",
    [92] = "truncate", "ftruncate", "fchmod", "fchown", "getpriority", "setpriority", "profil",
    [99] = "statfs", "fstatfs", "ioperm", "socketcall", "syslog", "setitimer", "getitimer", "stat",
    [107] = "lstat", "fstat", "olduname", "iopl", "vhangup", "idle", "vm86old", "wait4", "swapoff",
    [116] = "sysinfo", "ipc", "fsync", "sigreturn", "clone", "setdomainname", "uname", "modify_ldt",
    [124] = "adjtimex", "mprotect", "sigprocmask", "create_module", "init_module", "delete_module",
    [130] = "get_kernel_syms", "quotactl", "getpgid", "fchdir", "bdflush", "sysfs", "personality",
    [137] = "afs_syscall", "setfsuid", "setfsgid", "_llseek", "getdents", "select", "flock",
    [144] = "msync", "readv", "writev", "getsid", "fdatasync", "_sysctl", "mlock", "munlock",
    [152] = "mlockall", "munlockall", "sched_setparam", "sched_getparam", "sched_setscheduler",
    [157] = "sched_getscheduler", "sched_yield", "sched_get_priority_max", "sched_get_priority_min",
    [161] = "sched_rr_get_interval", "nanosleep", "mremap", "setresuid", "getresuid", "vm86",
    [167] = "query_module", "poll", "nfsservctl", "setresgid", "getresgid", "prctl", "rt_sigreturn",
    [174] = "rt_sigaction", "rt_sigprocmask", "rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo",
    [179] = "rt_sigsuspend", "pread64", "pwrite64", "chown", "getcwd", "capget", "capset",
    [186] = "sigaltstack", "sendfile", "getpmsg", "putpmsg", "vfork", "ugetrlimit", "mmap2",
    [193] = "truncate", "ftruncate", "stat", "lstat", "fstat", "lchown32", "getuid32", "getgid32",
    [201] = "geteuid32", "getegid32", "setreuid32", "setregid32", "getgroups32", "setgroups32",
    [207] = "fchown32", "setresuid32", "getresuid32", "setresgid32", "getresgid32", "chown32",
    [213] = "setuid32", "setgid32", "setfsuid32", "setfsgid32", "pivot_root", "mincore", "madvise",
    [220] = "getdents64", "fcntl",
    [224] = "gettid", "readahead", "setxattr", "lsetxattr", "fsetxattr", "getxattr", "lgetxattr",
    [231] = "fgetxattr", "listxattr", "llistxattr", "flistxattr", "removexattr", "lremovexattr",
    [237] = "fremovexattr", "tkill", "sendfile", "futex", "sched_setaffinity", "sched_getaffinity",
    [243] = "set_thread_area", "get_thread_area", "io_setup", "io_destroy", "io_getevents",
    [248] = "io_submit", "io_cancel", "fadvise64",
    [252] = "exit_group", "lookup_dcookie", "epoll_create", "epoll_ctl", "epoll_wait",
    [257] = "remap_file_pages", "set_tid_address", "timer_create", "timer_settime", "timer_gettime",
    [262] = "timer_getoverrun", "timer_delete", "clock_settime", "clock_gettime", "clock_getres",
    [267] = "clock_nanosleep", "statfs", "fstatfs64", "tgkill", "utimes", "fadvise64_64", "vserver",
    [274] = "mbind", "get_mempolicy", "set_mempolicy", "mq_open", "mq_unlink", "mq_timedsend",
    [280] = "mq_timedreceive", "mq_notify", "mq_getsetattr", "kexec_load", "waitid",
    [286] = "add_key", "request_key", "keyctl", "ioprio_set", "ioprio_get", "inotify_init",
    [292] = "inotify_add_watch", "inotify_rm_watch", "migrate_pages", "openat", "mkdirat",
    [297] = "mknodat", "fchownat", "futimesat", "newfstatat", "unlinkat", "renameat", "linkat",
    [304] = "symlinkat", "readlinkat", "fchmodat", "faccessat", "pselect6", "ppoll", "unshare",
    [311] = "set_robust_list", "get_robust_list", "splice", "sync_file_range", "tee", "vmsplice",
    [317] = "move_pages", "getcpu", "epoll_pwait", "utimensat", "signalfd", "timerfd_create",
    [323] = "eventfd", "fallocate", "timerfd_settime", "timerfd_gettime", "signalfd4", "eventfd2",
    [329] = "epoll_create1", "dup3", "pipe2", "inotify_init1", "preadv", "pwritev",
    [335] = "rt_tgsigqueueinfo", "perf_event_open", "recvmmsg", "fanotify_init", "fanotify_mark",
    [340] = "prlimit64", "name_to_handle_at", "open_by_handle_at", "clock_adjtime", "syncfs",
    [345] = "sendmmsg", "setns", "process_vm_readv", "process_vm_writev", "kcmp", "finit_module",
    [351] = "sched_setattr", "sched_getattr", "renameat2", "seccomp", "getrandom", "memfd_create",
    [357] = "bpf", "execveat", "socket", "socketpair", "bind", "connect", "listen", "accept4",
    [365] = "getsockopt", "setsockopt", "getsockname", "getpeername", "sendto", "sendmsg",
    [371] = "recvfrom", "recvmsg", "shutdown", "userfaultfd", "membarrier", "mlock2",
    [377] = "copy_file_range", "preadv2", "pwritev2", "pkey_mprotect", "pkey_alloc", "pkey_free",
    [383] = "statx", "arch_prctl", "io_pgetevents", "rseq",
    [393] = "semget", "semctl", "shmget", "shmctl", "shmat", "shmdt", "msgget", "msgsnd", "msgrcv",
    [402] = "msgctl", "clock_gettime64", "clock_settime64", "clock_adjtime64", "clock_getres",
    [407] = "clock_nanosleep", "timer_gettime64", "timer_settime64", "timerfd_gettime64",
    [411] = "timerfd_settime64", "utimensat", "pselect6", "ppoll",
    [416] = "io_pgetevents", "recvmmsg", "mq_timedsend", "mq_timedreceive", "semtimedop",
    [421] = "rt_sigtimedwait", "futex", "sched_rr_get_interval", "pidfd_send_signal",
    [425] = "io_uring_setup", "io_uring_enter", "io_uring_register", "open_tree", "move_mount",
    [430] = "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open", "clone3", "close_range",
    [437] = "openat2", "pidfd_getfd", "faccessat2", "process_madvise", "epoll_pwait2",
    [442] = "mount_setattr", "quotactl_fd", "landlock_create_ruleset", "landlock_add_rule",
    [446] = "landlock_restrict_self", "memfd_secret", "process_mrelease", "futex_waitv",
    [450] = "set_mempolicy_home_node",
};
// clang-format on

const char *i386_syscall_name(long number)
{
    return number >= 0 && (size_t)number < G_N_ELEMENTS(names) ? names[number] : NULL;
}
