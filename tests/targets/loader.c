/*
 * loader PATH [memfd | twice | chroot DIRECTORY]: spins in a plugin, which it may load from a
 * memfd, map as data first, or keep across a chroot.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "target.h"

static void (*work)(int64_t ns);

FRAME static void *in_plugin(void *unused)
{
    work(1000 * SECOND);
    return unused;
}

int main(int argc, char **argv)
{
    require(argc > 1, "usage");
    char path[64];
    int fd = open(argv[1], O_RDONLY);
    if (mode_is(argc - 1, argv + 1, "twice"))
        require(mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE, fd, 0) != MAP_FAILED, "mmap");
    if (mode_is(argc - 1, argv + 1, "memfd")) {
        int memory = memfd_create("plugin", 0);
        require(sendfile(memory, fd, NULL, 1 << 20) > 0, "sendfile");
        snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
        argv[1] = path;
    }
    work = dlsym(dlopen(argv[1], RTLD_NOW), "plugin_run");
    require(work, "dlopen");
    if (argc > 3)
        require(chroot(argv[3]) == 0, "chroot");
    start_thread("worker", in_plugin, 0);
    announce_ready();
    await_line();
    _exit(0);
}
