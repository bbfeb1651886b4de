/* Counts Ctrl-C for a moment after the first, says what it saw, and exits with 42. */
#include "target.h"

static volatile sig_atomic_t interrupts;

static void count(int number UNUSED)
{
    interrupts++;
}

int main(void)
{
    signal(SIGINT, count);
    announce_ready();
    while (!interrupts)
        usleep(1000);
    spin_until(now_ns() + 100 * MS);
    printf("terminal=%d foreground=%d interrupts=%d\n", isatty(0) && isatty(1) && isatty(2),
           tcgetpgrp(0) == getpgrp(), interrupts);
    return 42;
}
