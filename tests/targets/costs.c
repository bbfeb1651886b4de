/* costs MODE: programs that are slow for one reason each, and two that are not slow. */
#include <poll.h>

#include "target.h"

static pthread_mutex_t log_lock, outer_lock;
static pthread_cond_t has_work;
static char text[1 << 16];
static volatile size_t sink;
static int backlog;

#define LEAF(name)                                                                                 \
    FRAME static void name(void)                                                                   \
    {                                                                                              \
        for (int i = 0; i < 20000; i++)                                                            \
            sink += __LINE__;                                                                      \
    }
LEAF(leaf_a)
LEAF(leaf_b)
LEAF(leaf_c)
LEAF(leaf_d)
LEAF(leaf_e)
LEAF(leaf_f)
LEAF(leaf_g)
LEAF(leaf_h)
LEAF(leaf_i)
LEAF(leaf_j)
LEAF(useful_work)

FRAME static void validate(void)
{
    leaf_a();
    leaf_b();
    leaf_c();
    leaf_d();
    leaf_e();
    leaf_f();
    leaf_g();
    leaf_h();
    leaf_i();
    leaf_j();
}

FRAME static void handle_request(void)
{
    useful_work();
    validate(); /* at:validate */
}

FRAME static size_t helper_length(const char *string)
{
    return strlen(string); /* at:strlen */
}

FRAME static void load_config(void)
{
    sink += helper_length(text); /* at:helper */
}

FRAME static void flush_log(void)
{
    usleep(5000); /* at:flush */
}

FRAME static void log_line(void)
{
    useful_work();
    pthread_mutex_lock(&log_lock); /* at:lock */
    flush_log();
    pthread_mutex_unlock(&log_lock);
}

FRAME static void retry(void)
{
    useful_work();
    usleep(20000); /* at:retry */
}

FRAME static void check_mail(void)
{
    poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0); /* at:poll */
}

/* With this many descriptors, nearly all of the time is in the kernel. */
FRAME static void check_mailboxes(void)
{
    static struct pollfd boxes[500];              /* all are standard input */
    poll(boxes, sizeof boxes / sizeof *boxes, 0); /* at:poll_many */
}

FRAME static void lock_in_order(void)
{
    pthread_mutex_lock(&outer_lock);
    pthread_mutex_lock(&log_lock);
    sink++;
    pthread_mutex_unlock(&log_lock);
    pthread_mutex_unlock(&outer_lock);
    spin_until(now_ns() + 30 * US);
}

FRAME static void consume(void)
{
    pthread_mutex_lock(&outer_lock);
    while (backlog == 0)
        pthread_cond_wait(&has_work, &outer_lock);
    backlog--;
    pthread_mutex_unlock(&outer_lock);
    useful_work();
}

FRAME static void produce(void)
{
    pthread_mutex_lock(&outer_lock);
    backlog++;
    pthread_mutex_unlock(&outer_lock);
    pthread_cond_signal(&has_work);
    usleep(300);
}

static const struct {
    const char *mode;
    void (*step)(void);
    int threads;
} roles[] = {
    {"spread", handle_request, 1}, {"strlen", load_config, 1},
    {"convoy", log_line, 5},       {"sleep", retry, 1},
    {"poll", check_mail, 1},       {"ordered", lock_in_order, 2},
    {"queue", consume, 4},         {"queue", produce, 1},
    {"idle", consume, 2},          {"poll-many", check_mailboxes, 1},
};

static void *repeat(void *role)
{
    for (;;)
        roles[(long)role].step();
    return NULL;
}

int main(int argc, char **argv)
{
    memset(text, 'x', sizeof text - 1);
    pthread_t last = pthread_self();
    for (size_t role = 0; role < sizeof roles / sizeof *roles; role++)
        for (int i = 0; mode_is(argc, argv, roles[role].mode) && i < roles[role].threads; i++)
            last = start_thread("worker", repeat, (long)role);
    announce_ready();
    return pthread_join(last, NULL);
}
