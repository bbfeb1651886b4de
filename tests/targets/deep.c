/*
 * deep KB [call]: spins, or makes system calls, under that many kilobytes of stack.
 */
#include <sys/random.h>

#include "target.h"

FRAME static void leaf(bool makes_calls)
{
    static char buffer[1 << 16];
    announce_ready();
    for (;;)
        if (makes_calls)
            require(getrandom(buffer, sizeof buffer, 0) == sizeof buffer, "getrandom");
}

FRAME static void descend(long kilobytes, bool makes_calls)
{
    volatile char padding[1024];
    padding[0] = 0;
    if (kilobytes > 1)
        descend(kilobytes - 1, makes_calls);
    else
        leaf(makes_calls);
}

int main(int argc, char **argv)
{
    descend(number_argument(argc, argv, 1, 1), argc > 2);
    return 0;
}
