/* What the C and C++ programs share. Each holds several scenes, and its first argument picks one.
 */
#pragma once

#include "../targets/target.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

typedef struct {
    const char *name;
    void (*play)(void);
} Scene;

#define PLAY(scenes, argc, argv) play(scenes, sizeof(scenes) / sizeof *(scenes), argc, argv)

static inline int play(const Scene *scenes, size_t count, int argc, char **argv)
{
    for (size_t i = 0; i < count; i++) {
        if (mode_is(argc, argv, scenes[i].name)) {
            announce_ready();
            scenes[i].play();
            return 0;
        }
    }
    fputs("There is no such scene.\n", stderr);
    return 2;
}

/* Returns once two threads have called it, which makes a race come out the same way every time. */
static inline void meet(void)
{
    static int arrived;
    __atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 2)
        usleep(1000);
}

static inline struct sockaddr_in loopback(int port)
{
    struct sockaddr_in address;
    memset(&address, 0, sizeof address);
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
}

/* The port that the case chose, or else 0, for any. */
static inline int given_port(void)
{
    const char *port = getenv("PORT");
    return port ? (int)strtol(port, NULL, 10) : 0;
}

static inline int bind_loopback(int type)
{
    struct sockaddr_in address = loopback(given_port());
    int fd = socket(AF_INET, type, 0);
    require(bind(fd, (struct sockaddr *)&address, sizeof address) == 0, "bind");
    require(type != SOCK_STREAM || listen(fd, 64) == 0, "listen");
    return fd;
}

/* A healthy thread, for a fault to hide behind. */
static inline void *serve_admin_port(void *unused UNUSED)
{
    int listener = bind_loopback(SOCK_STREAM);
    for (;;)
        close(accept(listener, NULL, NULL));
    return NULL;
}
