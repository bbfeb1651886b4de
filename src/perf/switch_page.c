#include "perf/switch_page.h"

#include <glib.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "perf/event.h"

enum {
    MAX_PAGES = 30000, /* well below the usual vm.max_map_count */
};

static unsigned mapped_count;

const volatile uint32_t *switch_page_map(pid_t tid)
{
    struct perf_event_attr attributes = perf_event_dummy();
    int fd = perf_event_open(&attributes, tid, -1);
    if (fd < 0)
        return NULL;
    const struct perf_event_mmap_page *page =
        mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    close(fd); /* the mapping keeps the event */
    if (page == MAP_FAILED)
        return NULL;
    mapped_count++;
    return &page->lock;
}

void switch_page_unmap(const volatile uint32_t *word)
{
    if (!word)
        return;
    munmap((char *)word - offsetof(struct perf_event_mmap_page, lock), (size_t)getpagesize());
    mapped_count--;
}

static bool shows_own_switch(void)
{
    const volatile uint32_t *word = switch_page_map(0);
    uint32_t before = word ? *word : 0;
    g_usleep(1);
    bool has_changed = word && *word != before;
    switch_page_unmap(word);
    return has_changed;
}

/* Half of the locked memory is left for the events that sample running threads. */
static unsigned find_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (!shows_own_switch())
        return 0;
    return geteuid() == 0 ? MAX_PAGES
                          : (unsigned)MIN(limit.rlim_cur / 2 / (rlim_t)getpagesize(), MAX_PAGES);
}

bool switch_page_is_available(void)
{
    static int limit = -1;
    if (limit < 0)
        limit = (int)find_limit();
    return mapped_count < (unsigned)limit;
}
