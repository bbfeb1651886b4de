/*
 * titled ARGUMENTS: for each line of input, overwrites its arguments with it, as servers do.
 * titled workers [odd]: forks four workers that wait for work. With "odd", the last one spins.
 */
#include <poll.h>

#include "target.h"

FRAME static void spin(void)
{
    spin_until(INT64_MAX);
}

static void start_workers(bool has_odd)
{
    for (int i = 0; i < 4; i++) {
        if (fork() != 0)
            continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
        if (has_odd && i == 3)
            spin();
        poll(NULL, 0, -1);
    }
    announce_ready();
    poll(NULL, 0, -1);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "workers"))
        start_workers(argc > 2);
    size_t room = (size_t)(strchr(argv[argc - 1], '\0') - argv[0]);
    announce_ready();
    for (char line[256]; fgets(line, sizeof line, stdin); say("done")) {
        memset(argv[0], 0, room);
        size_t length = strcspn(line, "\n");
        memcpy(argv[0], line, length < room ? length : room);
    }
}
