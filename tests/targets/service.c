/*
 * service ADDRESS [PORT]: listens there, and prints its port. As PostgreSQL does, it forks for each
 * connection a backend that keeps only that connection. The backend prints its ID.
 */
#include <netdb.h>

#include "target.h"

static int listen_on(const char *host, const char *port)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *address;
    require(getaddrinfo(host, port, &hints, &address) == 0, "getaddrinfo");
    int listener = socket(address->ai_family, SOCK_STREAM, 0);
    require(listener >= 0, "socket");
    require(bind(listener, address->ai_addr, address->ai_addrlen) == 0, "bind");
    require(listen(listener, 8) == 0, "listen");
    char bound[NI_MAXSERV];
    getsockname(listener, address->ai_addr, &address->ai_addrlen);
    getnameinfo(address->ai_addr, address->ai_addrlen, NULL, 0, bound, sizeof bound,
                NI_NUMERICSERV);
    freeaddrinfo(address);
    announce_ready();
    say(bound);
    return listener;
}

FRAME static void serve(int connection)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    printf("%d\n", getpid());
    fflush(stdout);
    char byte;
    _exit(read(connection, &byte, 1) < 0);
}

int main(int argc, char **argv)
{
    int listener = listen_on(argc > 1 ? argv[1] : "127.0.0.1", argc > 2 ? argv[2] : "0");
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0; close(connection)) {
        if (fork() == 0) {
            close(listener);
            serve(connection);
        }
    }
    return 1;
}
