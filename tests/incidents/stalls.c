/* Programs that stand still, though no cycle of owners proves a deadlock. */
#include "scene.h"

#include <netdb.h>
#include <nss.h>
#include <resolv.h>
#include <sys/file.h>
#include <sys/resource.h>

/* Sends this thread's queries to a socket of our own, and to nothing else. */
static void use_mute_resolver(void)
{
    int server = bind_loopback(SOCK_DGRAM);
    socklen_t size = sizeof _res.nsaddr_list[0];
    __nss_configure_lookup("hosts", "dns");
    res_init();
    require(getsockname(server, (struct sockaddr *)_res.nsaddr_list, &size) == 0, "getsockname");
    _res.nscount = 1;
    _res.retrans = RES_MAXRETRANS;
}

FRAME static void find_mail_host(void)
{
    use_mute_resolver();
    for (struct addrinfo *found; getaddrinfo("mail.invalid.", NULL, NULL, &found) != 0;)
        continue;
}

FRAME static void *gather_statistics(void *unused UNUSED)
{
    for (;;) {
        spin_until(now_ns() + 2 * MS);
        usleep(10000);
    }
    return NULL;
}

static void dns_beside_ticker(void)
{
    start_thread("statistics", gather_statistics, 0);
    find_mail_host();
}

static pthread_rwlock_t routes_lock = PTHREAD_RWLOCK_INITIALIZER;

FRAME static void add_missing_route(void)
{
    start_thread("admin", serve_admin_port, 0);
    pthread_rwlock_rdlock(&routes_lock);
    pthread_rwlock_wrlock(&routes_lock);
}

static pthread_spinlock_t head_lock, tail_lock;

FRAME static void *push_item(void *unused UNUSED)
{
    pthread_spin_lock(&tail_lock);
    meet();
    pthread_spin_lock(&head_lock);
    return NULL;
}

FRAME static void pop_item(void)
{
    pthread_spin_init(&head_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_init(&tail_lock, PTHREAD_PROCESS_PRIVATE);
    start_thread("pusher", push_item, 0);
    pthread_spin_lock(&head_lock);
    meet();
    pthread_spin_lock(&tail_lock);
}

enum {
    LINKS = 5000
};
static pthread_mutex_t link_locks[LINKS + 1];
static pthread_barrier_t all_linked;

FRAME static void *await_previous(void *argument)
{
    long link = (long)argument;
    pthread_mutex_lock(&link_locks[link]);
    pthread_barrier_wait(&all_linked);
    pthread_mutex_lock(&link_locks[link - 1]);
    return NULL;
}

FRAME static void back_off_under_lock(void)
{
    pthread_barrier_init(&all_linked, NULL, LINKS + 1);
    pthread_mutex_lock(&link_locks[0]);
    for (long link = 1; link <= LINKS; link++)
        start_thread(NULL, await_previous, link);
    pthread_barrier_wait(&all_linked);
    sleep(600);
}

static pthread_mutex_t prices_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME static void *quote_price(void *unused UNUSED)
{
    pthread_mutex_lock(&prices_lock);
    return NULL;
}

FRAME static void refresh_prices(void)
{
    struct sockaddr_in server = loopback(given_port());
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    pthread_mutex_lock(&prices_lock);
    for (int i = 0; i < 6; i++)
        start_thread("quoter", quote_price, 0);
    require(connect(fd, (struct sockaddr *)&server, sizeof server) == 0, "connect");
    char reply[64];
    require(write(fd, "PRICES\n", 7) > 0 && read(fd, reply, sizeof reply) > 0, "server");
}

FRAME static void *log_requests(void *log)
{
    for (;;)
        fputs("A request was served.\n", log);
    return NULL;
}

static void log_not_read(void)
{
    FILE *log = fopen("log.fifo", "w");
    require(log, "log.fifo");
    for (int i = 0; i < 3; i++)
        start_thread("worker", log_requests, (long)log);
    log_requests(log);
}

static void *accept_clients(void *listener)
{
    for (;;)
        close(accept((int)(long)listener, NULL, NULL));
    return NULL;
}

FRAME static void *save_checkpoint(void *unused UNUSED)
{
    require(flock(open("state.lock", O_RDONLY), LOCK_EX) == 0, "flock");
    return NULL;
}

static void one_among_many(void)
{
    long listener = bind_loopback(SOCK_STREAM);
    for (int i = 0; i < 30; i++)
        start_thread("worker", accept_clients, listener);
    start_thread("worker", save_checkpoint, 0);
    accept_clients((void *)listener);
}

FRAME static void accept_at_any_cost(void)
{
    int listener = bind_loopback(SOCK_STREAM);
    struct rlimit no_more = {listener + 1, listener + 1};
    require(setrlimit(RLIMIT_NOFILE, &no_more) == 0, "setrlimit");
    while (accept(listener, NULL, NULL) < 0)
        continue;
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"dns", find_mail_host},
        {"dns-beside-ticker", dns_beside_ticker},
        {"rwlock-upgrade", add_missing_route},
        {"spin-locks", pop_item},
        {"long-chain", back_off_under_lock},
        {"request-under-lock", refresh_prices},
        {"log-not-read", log_not_read},
        {"one-among-many", one_among_many},
        {"out-of-descriptors", accept_at_any_cost},
    };
    return PLAY(scenes, argc, argv);
}
