/*
 * Programs that wait for the machine and not for their own code.
 *
 *     strained compute            computes for ever
 *     strained major FILE         reads a mapped file that it keeps out of the page cache
 *     strained cached FILE        the same, with the file in the page cache
 *     strained minor              maps memory, touches it and unmaps it
 *     strained threads|children   takes turns for 2 s with brief threads or children that do the
 *                                 same work, and then prints the nanoseconds of each side
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

enum {
    SIZE = 16 << 20,
    PAGE = 4096,
};

static volatile long sink;
static int64_t *worked_ns;

FRAME static void encode(void)
{
    for (int i = 0; i < 100000; i++)
        sink += i;
}

FRAME static void look_up(const char *table, long at)
{
    sink += table[at]; /* at:look_up */
}

static void read_mapped(const char *path, bool evicts)
{
    static char block[SIZE];
    memset(block, 1, SIZE);
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    require(write(fd, block, SIZE) == SIZE && fsync(fd) == 0, path);
    char *table = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);
    madvise(table, SIZE, MADV_RANDOM);
    announce_ready();
    for (;;) {
        if (evicts) {
            madvise(table, SIZE, MADV_DONTNEED);
            posix_fadvise(fd, 0, SIZE, POSIX_FADV_DONTNEED);
        }
        for (long at = 0; at < SIZE; at += 2L * PAGE)
            look_up(table, at);
    }
}

FRAME static void touch_new_memory(void)
{
    volatile char *memory = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, SIZE, MADV_NOHUGEPAGE);
    for (long at = 0; at < SIZE; at += PAGE)
        memory[at] = 1;
    munmap((void *)memory, SIZE);
}

static void work(int side)
{
    int64_t start = now_ns();
    spin_until(start + 3 * MS);
    worked_ns[side] += now_ns() - start;
}

FRAME static void *brief_work(void *unused)
{
    work(0);
    return unused;
}

FRAME static void lasting_work(void)
{
    work(1);
}

static void take_turns(bool forks)
{
    worked_ns = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int64_t end = now_ns() + 2000 * MS; now_ns() < end; lasting_work()) {
        if (!forks)
            pthread_join(start_thread("brief", brief_work, 0), NULL);
        else if (fork() == 0)
            _exit(brief_work(NULL) != NULL);
        else
            wait(NULL);
    }
    printf("%ld %ld\n", (long)worked_ns[0], (long)worked_ns[1]);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "threads") || mode_is(argc, argv, "children")) {
        take_turns(mode_is(argc, argv, "children"));
        return 0;
    }
    if (argc > 2)
        read_mapped(argv[2], mode_is(argc, argv, "major"));
    announce_ready();
    while (mode_is(argc, argv, "minor"))
        touch_new_memory();
    for (;;)
        encode();
}
