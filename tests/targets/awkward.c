/* Threads in states that a stack tool must survive. The first argument says which. */
#include <sys/wait.h>

#include "target.h"

static volatile bool spinning;

/* The loop is on one line, so that every snapshot of it has the same stack. */
FRAME static void *spin(void *unused)
{
    // clang-format off
    for (;;) spinning = true;
    // clang-format on
    return unused;
}

/* The kernel cannot copy a stack for a sample from a page that was never touched. */
FRAME static void *spin_below_untouched_pages(void *unused)
{
    char buffer[32 * 1024];
    __asm__ volatile("" : : "r"(buffer));
    for (;;)
        spinning = true;
    return unused;
}

/* The parent cannot be stopped until the child exits, which it does when asked. */
FRAME static void *wait_in_vfork(void *unused)
{
    // NOLINTBEGIN(clang-analyzer-*): the child does only what the kernel allows
    if (vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        await_line();
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-*)
    say("resumed");
    return unused;
}

/* It goes in and out of vfork, so that some stops find it just going in. */
FRAME static void *keep_vforking(void *unused)
{
    for (;;) {
        spin_until(now_ns() + 20 * US);
        // NOLINTBEGIN(clang-analyzer-*)
        pid_t child = vfork();
        if (child == 0) {
            usleep(300);
            _exit(0);
        }
        // NOLINTEND(clang-analyzer-*)
        require(waitpid(child, NULL, 0) == child, "waitpid");
    }
    return unused;
}

FRAME static void recurse(long depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        spin(NULL);
}

/* Overwrites its own frame record, whose first word is the caller's frame pointer. */
FRAME static void damage_and_spin(long how)
{
    void *volatile *record = __builtin_frame_address(0);
    if (how == 0) {
        record[1] = (void *)0x4141414141414141;
    } else if (how == 1) {
        record[0] = (void *)record; /* a loop */
    } else {
        for (unsigned i = 0, seed = (unsigned)how; i < 64; i++)
            record[i] = (char *)record + rand_r(&seed) % 512 * 8;
    }
    spin(NULL);
}

FRAME static void *damaged(void *how)
{
    volatile char room[1024];
    room[0] = 0;
    damage_and_spin((long)how + room[0]);
    return NULL;
}

static void *rest(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *announce_when_spinning(void *unused)
{
    while (!spinning)
        usleep(1000);
    announce_ready();
    return unused;
}

int main(int argc, char **argv)
{
    long number = number_argument(argc, argv, 2, 0);
    if (mode_is(argc, argv, "deep")) {
        start_thread(NULL, announce_when_spinning, 0);
        recurse(number);
    } else if (mode_is(argc, argv, "damaged")) {
        start_thread("damaged", damaged, number);
    } else if (mode_is(argc, argv, "untouched")) {
        start_thread("untouched", spin_below_untouched_pages, 0);
    } else if (mode_is(argc, argv, "vfork")) {
        start_thread("parent", number ? keep_vforking : wait_in_vfork, 0);
    } else if (mode_is(argc, argv, "names")) {
        start_thread("\033]0;owned\a\033[2J", rest, 0);
        start_thread("a\nb) R 1 (\r", rest, 0);
        start_thread("\xff\xc2\x9b\xe2\x80\xae\xe6", rest, 0);
    } else { /* crowd */
        for (long i = 0; i < number; i++)
            start_thread(NULL, rest, 0);
    }
    if (!mode_is(argc, argv, "damaged") && !mode_is(argc, argv, "untouched"))
        start_thread("spinner", spin, 0);
    announce_when_spinning(NULL);
    rest(NULL);
}
