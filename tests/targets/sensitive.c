/*
 * Programs that notice a tracer.
 *
 *     sensitive crash MB [MS]       fills that much memory, spins in two threads, and aborts
 *     sensitive attach N            attaches N times to a child that spins in two threads
 *     sensitive setuid N PROGRAM    runs PROGRAM, a set-user-ID root copy of this, N times
 *     sensitive exit                exits while another thread spins, for LeakSanitizer
 *
 * The second and third print how many of the N failed.
 */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "target.h"

FRAME static void *spin(void *unused)
{
    for (;;)
        __asm__ volatile("");
    return unused;
}

static void crash(size_t size, long spin_ms)
{
    char *volatile memory = malloc(size + 1);
    memset(memory, 1, size);
    start_thread("spinner", spin, 0);
    spin_until(now_ns() + spin_ms * MS);
    abort();
}

static long count_failed_attaches(long count)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        start_thread("spinner", spin, 0);
        spin(NULL);
    }
    long failures = 0;
    for (long i = 0; i < count; i++) {
        usleep(300);
        if (ptrace(PTRACE_SEIZE, child, NULL, NULL) < 0) {
            failures++;
            continue;
        }
        ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
        waitpid(child, NULL, __WALL);
        ptrace(PTRACE_DETACH, child, NULL, NULL);
    }
    kill(child, SIGKILL);
    return failures;
}

static long count_unprivileged_runs(long count, char *program)
{
    long failures = 0;
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            spin_until(now_ns() + 500 * US);
            execv(program, (char *[]){program, "euid", NULL});
            _exit(2);
        }
        int status;
        failures += waitpid(child, &status, 0) != child || status != 0;
    }
    return failures;
}

int main(int argc, char **argv)
{
    long number = number_argument(argc, argv, 2, 0);
    if (mode_is(argc, argv, "euid"))
        return geteuid() != 0;
    if (mode_is(argc, argv, "crash"))
        crash((size_t)number << 20, number_argument(argc, argv, 3, 50));
    if (mode_is(argc, argv, "attach"))
        printf("%ld\n", count_failed_attaches(number));
    if (mode_is(argc, argv, "setuid") && argc > 3)
        printf("%ld\n", count_unprivileged_runs(number, argv[3]));
    if (mode_is(argc, argv, "exit")) {
        start_thread("spinner", spin, 0);
        spin_until(now_ns() + 10 * MS);
    }
    return 0;
}
