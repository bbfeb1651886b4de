/* A process that changes while it is sampled. The first argument says how. */
#include <dlfcn.h>
#include <sys/wait.h>

#include "target.h"

#define PHASE_NS (200 * MS)

static char **arguments;

FRAME static void *brief_work(void *ns)
{
    spin_until(now_ns() + (long)ns);
    return NULL;
}

FRAME static void *breed_threads(void *unused)
{
    for (;;)
        pthread_join(start_thread(NULL, brief_work, 100 * US), NULL);
    return unused;
}

FRAME static void run_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    require(plugin != NULL, path);
    ((void (*)(int64_t))dlsym(plugin, "plugin_run"))(PHASE_NS);
    dlclose(plugin);
}

FRAME static void run_first_plugin(void)
{
    run_plugin(arguments[2]);
}

FRAME static void run_second_plugin(void)
{
    run_plugin(arguments[3]);
}

FRAME static void *exec_later(void *unused)
{
    brief_work((void *)PHASE_NS);
    execv(arguments[2], arguments + 2);
    require(false, "execv");
    return unused;
}

/* reexec COUNT: while other threads run, a secondary one starts the program again. */
FRAME static void *exec_again(void *count)
{
    char left[16];
    snprintf(left, sizeof left, "%ld", (long)count - 1);
    brief_work((void *)(2 * MS));
    execl("/proc/self/exe", arguments[0], "reexec", left, NULL);
    return NULL;
}

static int reexec(long count)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    if (count == 0)
        return 0;
    start_thread(NULL, brief_work, SECOND);
    start_thread(NULL, exec_again, count);
    brief_work((void *)(100 * SECOND));
    return 1;
}

int main(int argc, char **argv)
{
    arguments = argv;
    if (mode_is(argc, argv, "reexec"))
        return reexec(number_argument(argc, argv, 2, 0));
    if (mode_is(argc, argv, "plugins")) {
        run_first_plugin();
        run_second_plugin();
    } else if (mode_is(argc, argv, "exec")) {
        exec_later(NULL);
    } else if (mode_is(argc, argv, "exec-in-thread")) {
        pthread_join(start_thread(NULL, exec_later, 0), NULL);
    } else if (mode_is(argc, argv, "storm")) {
        for (int i = 0; i < 4; i++)
            start_thread("breeder", breed_threads, 0);
        announce_ready();
        await_line();
    } else if (mode_is(argc, argv, "main-exits")) {
        start_thread("survivor", brief_work, 1000 * SECOND);
        announce_ready();
        pthread_exit(NULL);
    } else { /* exit MILLISECONDS STATUS, with other threads still busy */
        for (int i = 0; i < 2; i++)
            start_thread(NULL, brief_work, 1000 * SECOND);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
        brief_work((void *)(number_argument(argc, argv, 2, 200) * MS));
        return (int)number_argument(argc, argv, 3, 0);
    }
    return 0;
}
