/* Deadlocks within one process. */
#include "scene.h"

#include <dlfcn.h>
#include <sys/time.h>

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t orders_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME static void *restock(void *unused UNUSED)
{
    pthread_mutex_lock(&stock_lock);
    meet();
    pthread_mutex_lock(&orders_lock);
    return NULL;
}

FRAME static void *cancel_order(void *unused UNUSED)
{
    pthread_mutex_lock(&orders_lock);
    meet();
    pthread_mutex_lock(&stock_lock);
    return NULL;
}

static void opposite_orders(void)
{
    start_thread("restocker", restock, 0);
    cancel_order(NULL);
}

static void beside_admin_port(void)
{
    start_thread("restocker", restock, 0);
    start_thread("canceller", cancel_order, 0);
    serve_admin_port(NULL);
}

FRAME static void *count_stock(void *unused UNUSED)
{
    pthread_mutex_lock(&stock_lock);
    return NULL; /* The bug: it is still locked. */
}

static void locked_twice(void)
{
    start_thread("admin", serve_admin_port, 0);
    count_stock(NULL);
    count_stock(NULL);
}

static void owner_exited(void)
{
    start_thread("admin", serve_admin_port, 0);
    pthread_join(start_thread("counter", count_stock, 0), NULL);
    count_stock(NULL);
}

FRAME static void shut_down(void)
{
    pthread_mutex_lock(&stock_lock);
    pthread_join(start_thread("counter", count_stock, 0), NULL);
}

static void interrupt_often(void (*handler)(int))
{
    struct itimerval often = {{0, 500}, {0, 500}};
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &often, NULL);
}

/* Too big for the thread's cache, so that it takes the arena's lock. */
FRAME static void format_message(void)
{
    char *volatile message = malloc(8000);
    free(message);
}

FRAME static void note_alarm(int number UNUSED)
{
    format_message();
}

static void handler_in_malloc(void)
{
    /* malloc takes no lock until there is a second thread, which must not get the signal. */
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarms, NULL);
    start_thread("admin", serve_admin_port, 0);
    pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
    interrupt_often(note_alarm);
    for (;;)
        format_message();
}

FRAME static void stamp_line(void)
{
    time_t now = time(NULL);
    struct tm parts;
    localtime_r(&now, &parts);
}

FRAME static void reopen_log(int number UNUSED)
{
    stamp_line();
}

static void handler_in_localtime(void)
{
    interrupt_often(reopen_log);
    for (;;)
        stamp_line();
}

static pthread_once_t tracing_once = PTHREAD_ONCE_INIT;
static void set_up_tracing(void);

FRAME static void trace_event(void)
{
    pthread_once(&tracing_once, set_up_tracing);
}

FRAME static void set_up_tracing(void)
{
    trace_event();
}

static void once_reentered(void)
{
    start_thread("admin", serve_admin_port, 0);
    trace_event();
}

static pthread_mutex_t codecs_lock = PTHREAD_MUTEX_INITIALIZER;

/* Called by the constructor in codec.c, and so under the loader's lock. */
void register_codec(void);
FRAME void register_codec(void)
{
    meet();
    pthread_mutex_lock(&codecs_lock);
}

FRAME static void *find_codec(void *unused UNUSED)
{
    pthread_mutex_lock(&codecs_lock);
    meet();
    return dlsym(RTLD_DEFAULT, "decode");
}

static void loader_lock(void)
{
    start_thread("decoder", find_codec, 0);
    require(dlopen("$ORIGIN/codec.so", RTLD_NOW), "dlopen");
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"opposite-orders", opposite_orders},
        {"beside-admin-port", beside_admin_port},
        {"locked-twice", locked_twice},
        {"owner-exited", owner_exited},
        {"join-under-lock", shut_down},
        {"handler-in-malloc", handler_in_malloc},
        {"handler-in-localtime", handler_in_localtime},
        {"once-reentered", once_reentered},
        {"loader-lock", loader_lock},
    };
    return PLAY(scenes, argc, argv);
}
