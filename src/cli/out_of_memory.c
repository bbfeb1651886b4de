#include "cli/out_of_memory.h"

#include <errno.h>
#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <termios.h>
#include <unistd.h>

#include "cli/memory_room.h"
#include "process/cgroup.h"
#include "process/procfs.h"

#define USABLE_SHARE 0.95 /* page tables and our own code are charged to the cgroup too */

enum {
    BYTES_PER_KB = 1024,
    BYTES_PER_MB = 1000000,
};

/* Made beforehand, since nothing can be allocated when it is needed. */
static char message[256];
static int exit_code;
static bool is_capped, has_screen;
static struct termios terminal;

static rlim_t limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static void set_message(const char *cap, uint64_t bytes, const char *remedy)
{
    is_capped = true;
    g_snprintf(message, sizeof message,
               "stackshot: out of memory: %s %" G_GUINT64_FORMAT
               " MB\n  Raise that limit, or %s.\n",
               cap, bytes / BYTES_PER_MB, remedy);
}

static void describe_limits(const char *remedy)
{
    rlim_t space = limit_of(RLIMIT_AS), data = limit_of(RLIMIT_DATA);
    if (MIN(space, data) == RLIM_INFINITY)
        g_snprintf(message, sizeof message, "stackshot: out of memory\n  Free some, or %s.\n",
                   remedy);
    else
        set_message(space <= data ? "ulimit -v allows" : "ulimit -d allows", MIN(space, data),
                    remedy);
}

static _Noreturn void give_up(void)
{
    static const char leave_screen[] = "\033[?1049l\033[?25h"; /* endwin may allocate */
    ssize_t ignored G_GNUC_UNUSED =
        has_screen ? write(STDOUT_FILENO, leave_screen, strlen(leave_screen)) : 0;
    if (has_screen)
        tcsetattr(STDOUT_FILENO, TCSANOW, &terminal);
    ssize_t also_ignored G_GNUC_UNUSED = write(STDERR_FILENO, message, strlen(message));
    _exit(exit_code);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
    if (strstr(text, "failed to allocate"))
        give_up();
    g_log_default_handler(domain, level, text, data);
}

/* Parts of GLib abort without a log message. */
static void on_abort(int number)
{
    if (errno == ENOMEM)
        give_up();
    (void)raise(number);
}

static void *allocate(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        give_up();
    return memory;
}

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAS_OWN_ALLOCATOR
#endif
#endif

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(HAS_OWN_ALLOCATOR)
/*
 * GLib needs a little memory to report that it has none, and without that it recurses until the
 * stack overflows; libdw takes a failure for damage. So these stand in front of glibc's functions.
 * In a static program glibc's own malloc wins over a weak one.
 */
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *old, size_t size) __asm__("__libc_realloc");

/* Without a cap, a failure is likely an absurd size in a damaged file, which can be skipped. */
static void *check(void *memory, bool is_empty)
{
    if (!memory && !is_empty && is_capped)
        give_up();
    return memory;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
__attribute__((weak)) void *malloc(size_t size)
{
    return check(glibc_malloc(size), !size);
}

__attribute__((weak)) void *calloc(size_t count, size_t size)
{
    return check(glibc_calloc(count, size), !count || !size);
}

/* GLib's slices come from here, up to version 2.74. */
__attribute__((weak)) int posix_memalign(void **result, size_t alignment, size_t size)
{
    void *memory = check(memalign(alignment, size), !size);
    if (memory)
        *result = memory;
    return memory ? 0 : ENOMEM;
}

__attribute__((weak)) void *realloc(void *old, size_t size)
{
    return check(glibc_realloc(old, size), !size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

void out_of_memory_catch(int status)
{
    exit_code = status;
    describe_limits("sample fewer threads or for less time");
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION,
                      on_glib_error, NULL);
    struct sigaction action = {.sa_handler = on_abort, .sa_flags = SA_RESETHAND}, old;
    /* A program that we start must inherit an ignored signal. */
    if (sigaction(SIGABRT, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(SIGABRT, &action, NULL);
    json_set_alloc_funcs(allocate, free);
#ifdef M_ARENA_MAX
    /* Each further arena would reserve 64 MiB of the address space. */
    if (limit_of(RLIMIT_AS) != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
#endif
}

static void stay_within_cgroup(const char *remedy)
{
    g_autofree char *groups = procfs_read("/proc/self/cgroup");
    g_autofree char *status = procfs_read("/proc/self/status");
    struct sysinfo machine;
    struct rlimit limit;
    if (!groups || !status || sysinfo(&machine) != 0 || getrlimit(RLIMIT_DATA, &limit) != 0)
        return;
    int64_t room =
        memory_room(groups, CGROUP_MOUNT, (int64_t)(machine.freeswap * machine.mem_unit));
    if (room == INT64_MAX)
        return;
    rlim_t usable = (rlim_t)(USABLE_SHARE * (double)room);
    rlim_t most = (rlim_t)procfs_number(status, "VmData") * BYTES_PER_KB + usable;
    if (most >= MIN(limit.rlim_cur, limit_of(RLIMIT_AS)))
        return;
    limit.rlim_cur = most;
    if (setrlimit(RLIMIT_DATA, &limit) == 0)
        set_message("the memory limit of its cgroup leaves", usable, remedy);
}

void out_of_memory_expect_from_files(void)
{
    static const char remedy[] = "give fewer or shorter recordings";
    describe_limits(remedy);
    stay_within_cgroup(remedy);
}

void out_of_memory_save_terminal(void)
{
    has_screen = tcgetattr(STDOUT_FILENO, &terminal) == 0;
}
