#include "runtimes/read_cache.h"

enum {
    PAGE = 4096, /* no CPU maps less at a time */
    MAX_PAGES = 256,
    /* A plan reaches this far around what was used, for a stack that has since grown or shrunk. */
    PLAN_MARGIN = 256,
};

typedef struct {
    uint64_t address;
    Bytes bytes;                   /* all or part of the page; empty if it is unreadable */
    unsigned used_start, used_end; /* offsets in the page */
} Page;

struct ReadCache {
    const Process *process;
    AddressSpace *space;
    pid_t tid;
    bool is_unplanned;
    unsigned count;
    size_t filled; /* of `data` */
    Page pages[MAX_PAGES];
    uint8_t hints[MAX_PAGES]; /* where a page probably is, by the low bits of its number */
    uint8_t data[MAX_PAGES * PAGE];
};

ReadCache *read_cache_new(const Process *process, AddressSpace *space)
{
    ReadCache *cache = g_new0(ReadCache, 1);
    cache->process = process;
    cache->space = space;
    return cache;
}

void read_cache_free(ReadCache *cache)
{
    g_free(cache);
}

static uint8_t *hint_for(ReadCache *cache, uint64_t address)
{
    return &cache->hints[address / PAGE % MAX_PAGES];
}

static Page *add_page(ReadCache *cache, uint64_t address)
{
    *hint_for(cache, address) = (uint8_t)cache->count;
    cache->pages[cache->count] = (Page){.address = address - address % PAGE, .used_start = PAGE};
    return &cache->pages[cache->count++];
}

void read_cache_begin(ReadCache *cache, pid_t tid, const GArray *plan)
{
    cache->tid = tid;
    cache->count = 0;
    cache->filled = 0;
    if (!plan || plan->len == 0 || cache->process->dump)
        return;
    const struct iovec *ranges = (const struct iovec *)plan->data;
    size_t size = memory_read_ranges(tid, ranges, plan->len, cache->data);
    for (unsigned i = 0; i < plan->len && cache->filled + ranges[i].iov_len <= size; i++) {
        uint64_t address = (uintptr_t)ranges[i].iov_base;
        add_page(cache, address)->bytes =
            (Bytes){cache->data + cache->filled, ranges[i].iov_len, address};
        cache->filled += ranges[i].iov_len;
    }
}

void read_cache_make_plan(const ReadCache *cache, GArray *plan)
{
    g_array_set_size(plan, 0);
    for (const Page *page = cache->pages; page < cache->pages + cache->count; page++) {
        if (page->used_end == 0)
            continue;
        unsigned start = MAX(page->used_start, (unsigned)PLAN_MARGIN) - PLAN_MARGIN,
                 end = MIN(page->used_end + PLAN_MARGIN, (unsigned)PAGE);
        struct iovec range = memory_range(page->address + start, end - start);
        g_array_append_val(plan, range);
    }
}

void read_cache_set_planning(ReadCache *cache, bool is_planning)
{
    cache->is_unplanned = !is_planning;
}

static Page *find_page(ReadCache *cache, uint64_t address)
{
    uint8_t *hint = hint_for(cache, address);
    address -= address % PAGE;
    if (*hint < cache->count && cache->pages[*hint].address == address)
        return &cache->pages[*hint];
    for (unsigned i = 0; i < cache->count; i++) {
        if (cache->pages[i].address == address) {
            *hint = (uint8_t)i;
            return &cache->pages[i];
        }
    }
    return NULL;
}

/* Reads the whole page at `address`, in place of the part `page` if that is not NULL. */
static Page *load_page(ReadCache *cache, Page *page, uint64_t address)
{
    if (cache->count == MAX_PAGES || cache->filled + PAGE > sizeof cache->data) {
        read_cache_begin(cache, cache->tid, NULL);
        page = NULL;
    }
    page = page ? page : add_page(cache, address);
    uint8_t *data = cache->data + cache->filled;
    size_t size = process_read_memory(cache->process, cache->tid, page->address, data, PAGE);
    page->bytes = (Bytes){data, size, page->address};
    cache->filled += size;
    return page;
}

static bool get_from_page(ReadCache *cache, uint64_t address, void *buffer, size_t size)
{
    Page *page = find_page(cache, address);
    if (!page ||
        (page->bytes.size > 0 && !bytes_has(page->bytes, address - page->bytes.address, size)))
        page = load_page(cache, page, address);
    if (!bytes_read(page->bytes, address - page->bytes.address, buffer, size))
        return cache->process->dump &&
               bytes_read(address_space_constants(cache->space, address), 0, buffer, size);
    if (cache->is_unplanned)
        return true;
    unsigned offset = address % PAGE;
    page->used_start = MIN(page->used_start, offset);
    page->used_end = MAX(page->used_end, offset + (unsigned)size);
    return true;
}

bool read_cache_get(ReadCache *cache, uint64_t address, void *buffer, size_t size)
{
    if (address < PAGE)
        return false;
    for (size_t done = 0; done < size;) {
        size_t part = MIN(size - done, PAGE - (address + done) % PAGE);
        if (!get_from_page(cache, address + done, (uint8_t *)buffer + done, part))
            return false;
        done += part;
    }
    return true;
}

uint64_t read_cache_uint(ReadCache *cache, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return read_cache_get(cache, address, &number, size) ? number : 0;
}
