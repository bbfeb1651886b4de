/* A sleeping thread and a spinning thread, under calls with known arguments. */
#include "target.h"

typedef enum {
    RED,
    GREEN,
    BLUE
} Colour;
typedef struct {
    long a, b, c;
} Triple;

static volatile long sink;
static volatile bool is_spinning;
static volatile int seven = 7;

FRAME static void rest(bool spins)
{
    for (;;)
        if (spins)
            is_spinning = true;
        else
            pause();
}

/* Its argument is overwritten, and kept nowhere, before the call. */
FRAME static void forgets(int lost, bool spins)
{
    sink = lost;
    rest(spins);
}

FRAME static void numbers(int negative, unsigned char byte, double ratio, Colour colour,
                          char letter, bool spins)
{
    forgets(seven, spins);
    sink = negative + byte + (long)ratio + colour + letter;
}

FRAME static void strings(const char *constant, const char *on_heap, const char *none,
                          void *pointer, Triple triple, bool spins)
{
    numbers(-5, 200, 0.1, BLUE, 'x', spins);
    sink = constant[0] + on_heap[0] + (long)none + (long)pointer + triple.a;
}

static void *run(void *spins)
{
    strings("/etc/app.conf", strdup("tab\t\"caf\xc3\xa9\"\033[2J"), NULL, (void *)0x1234,
            (Triple){1, 2, 3}, spins);
    return NULL;
}

int main(void)
{
    start_thread("sleeper", run, 0);
    start_thread("spinner", run, 1);
    while (!is_spinning)
        sched_yield();
    announce_ready();
    await_line();
    _exit(0);
}
