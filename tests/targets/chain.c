/* Known call chains: one thread spins at the end of one, and the main thread sleeps in another. */
#include "target.h"

static volatile bool spinning;

FRAME static void spin_leaf(void)
{
    // clang-format off
    for (;;) spinning = true; /* at:spin_leaf */
    // clang-format on
}

FRAME static void sleep_leaf(void)
{
    volatile char scratch[5000]; /* more than a page, and full of old return addresses */
    scratch[0] = 0;
    sleep(1000 + scratch[0]); /* at:sleep_leaf */
}

INLINED void inlined_step(void (*leaf)(void))
{
    leaf(); /* at:inlined_step */
}

FRAME static void middle(void (*leaf)(void))
{
    inlined_step(leaf); /* at:middle */
}

FRAME static void outer(void (*leaf)(void))
{
    middle(leaf); /* at:outer */
}

FRAME static void *spinner(void *unused)
{
    outer(spin_leaf); /* at:spinner */
    return unused;
}

FRAME int main(void)
{
    start_thread("spinner", spinner, 0);
    while (!spinning)
        sched_yield();
    announce_ready();
    outer(sleep_leaf); /* at:main */
    return 0;
}
