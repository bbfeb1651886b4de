/*
 * Code to be stepped through between two SIGSTOPs: prologues and epilogues, a frame of variable
 * size, lazy binding, the vDSO, a callback and a signal handler. It avoids clock_gettime, whose
 * vDSO loop would retry for ever, as the kernel updates the time faster than the steps come.
 */
#include "target.h"

static volatile int sink, size = 40;

FRAME static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

FRAME static void use_array(void)
{
    int numbers[size];
    for (int i = 0; i < 3; i++)
        numbers[i] = 3 - i;
    qsort(numbers, 3, sizeof *numbers, compare);
    sink = numbers[0];
}

FRAME static int recurse(int depth)
{
    volatile char scratch[200];
    scratch[0] = (char)depth;
    // NOLINTBEGIN(bugprone-signal-handler): the call is in the vDSO, which takes no lock
    return depth ? recurse(depth - 1) * sink + scratch[0]
                 : clock_getres(CLOCK_MONOTONIC, &(struct timespec){0});
    // NOLINTEND(bugprone-signal-handler)
}

FRAME static void on_signal(int number)
{
    sink = recurse(number % 2);
}

FRAME static void work(void)
{
    use_array();
    sink = recurse(2);
    kill(getpid(), SIGUSR1);
}

int main(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGSTOP);
    work();
    raise(SIGSTOP);
    return 0;
}
