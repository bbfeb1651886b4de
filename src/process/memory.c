#include "process/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

size_t memory_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    struct iovec range = memory_range(address, size);
    return memory_read_ranges(tid, &range, 1, buffer);
}

size_t memory_read_ranges(pid_t tid, const struct iovec *ranges, size_t count, void *buffer)
{
    size_t total = 0;
    for (size_t first = 0; first < count; first += IOV_MAX) {
        size_t batch = MIN(count - first, (size_t)IOV_MAX);
        struct iovec local = {(char *)buffer + total, 0};
        for (size_t i = 0; i < batch; i++)
            local.iov_len += ranges[first + i].iov_len;
        ssize_t got = process_vm_readv(tid, &local, 1, ranges + first, batch, 0);
        total += (size_t)MAX(got, 0);
        if ((size_t)got != local.iov_len)
            break;
    }
    return total;
}

void memory_list_used_pages(pid_t tid, uint64_t start, uint64_t end, size_t size, GArray *pages)
{
    uint64_t page_size = (uint64_t)getpagesize(), count = (end - start) / page_size;
    g_autofree uint64_t *entries = g_new(uint64_t, count);
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t got =
        pread(fd, entries, count * sizeof *entries, (off_t)(start / page_size * sizeof *entries));
    close(fd);
    for (size_t i = 0; i < (size_t)MAX(got, 0) / sizeof *entries; i++) {
        struct iovec range = memory_range(start + i * page_size, size);
        if (entries[i] & PAGE_PRESENT_OR_SWAPPED)
            g_array_append_val(pages, range);
    }
}

/* glibc keeps the head of the robust futex list in the thread's struct pthread. */
uint64_t memory_robust_list_head(pid_t tid)
{
    uintptr_t head = 0;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}
