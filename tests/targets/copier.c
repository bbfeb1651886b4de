/* copier PID: copies a process's private writable memory, and prints the milliseconds. */
#include <sys/uio.h>

#include "target.h"

static void copy(pid_t pid, uintptr_t start, uintptr_t end)
{
    static char buffer[256 * 1024];
    for (; start < end; start += sizeof buffer) {
        size_t size = end - start < sizeof buffer ? end - start : sizeof buffer;
        struct iovec to = {buffer, size}, from = {(void *)start, size};
        require(process_vm_readv(pid, &to, 1, &from, 1, 0) > 0, "process_vm_readv");
    }
}

int main(int argc, char **argv)
{
    pid_t pid = (pid_t)number_argument(argc, argv, 1, 0);
    char line[4096];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "r");
    require(maps, line);
    int64_t began = now_ns();
    while (fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (strncmp(rest, " rw-p", 5) == 0)
            copy(pid, start, end);
    }
    printf("%.1f\n", (double)(now_ns() - began) / MS);
    return fclose(maps);
}
