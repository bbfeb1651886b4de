/* Threads that rest or spin in awkward places, each named for its place. */
#include <ucontext.h>

#include "target.h"

enum {
    STACK_SIZE = 128 * 1024,
};

static _Atomic int arrivals;
static void (*volatile nowhere)(void);
static _Thread_local bool spins;

FRAME static void stay(void)
{
    arrivals++;
    for (;;)
        if (!spins)
            pause();
}

FRAME static void handler(int number UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    stay();
}

FRAME static void interrupted(void)
{
    raise(SIGUSR1);
}

FRAME static void *in_handler(void *unused)
{
    interrupted();
    return unused;
}

FRAME static void *on_own_stack(void *should_spin)
{
    spins = should_spin;
    sigaltstack(&(stack_t){.ss_sp = malloc(STACK_SIZE / 2), .ss_size = STACK_SIZE / 2}, NULL);
    interrupted();
    return NULL;
}

FRAME static void *call_null(void *unused)
{
    nowhere();
    return unused;
}

FRAME static void coroutine(void)
{
    stay();
}

FRAME static void *in_coroutine(void *unused)
{
    ucontext_t own, other;
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    other.uc_link = &own;
    makecontext(&other, coroutine, 0);
    swapcontext(&own, &other);
    return unused;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    start_thread("handler", in_handler, 0);
    start_thread("own-stack", on_own_stack, 0);
    start_thread("own-stack-busy", on_own_stack, 1);
    start_thread("null", call_null, 0);
    start_thread("coroutine", in_coroutine, 0);
    while (arrivals < 5)
        sched_yield();
    announce_ready();
    await_line();
    _exit(0);
}
