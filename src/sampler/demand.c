#include "sampler/demand.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    SIGNALS,
    INPUT,
};

Demand demand_new(int input)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return (Demand){
        .sources = {
            [SIGNALS] = {.fd = fd, .events = POLLIN}, [INPUT] = {.fd = input, .events = POLLIN}}};
}

void demand_clear(Demand *demand)
{
    if (demand->sources[SIGNALS].fd >= 0)
        close(demand->sources[SIGNALS].fd);
}

static void read_input(Demand *demand)
{
    char text[256];
    struct pollfd *input = &demand->sources[INPUT];
    if (poll(input, 1, 0) <= 0)
        return;
    ssize_t size = read(input->fd, text, sizeof text);
    if (size <= 0)
        input->fd = -1;
    for (ssize_t i = 0; i < size; i++)
        demand->pending += text[i] == '\n';
}

bool demand_take(Demand *demand)
{
    struct signalfd_siginfo info;
    if (demand->pending == 0)
        read_input(demand);
    if (demand->pending == 0)
        return read(demand->sources[SIGNALS].fd, &info, sizeof info) > 0;
    demand->pending--;
    return true;
}
