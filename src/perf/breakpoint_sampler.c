#include "perf/breakpoint_sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/range_index.h"
#include "perf/ring.h"
#include "process/process.h"

enum {
    LARGE_RING_SIZE = 8 * 1024 * 1024,
    SMALL_RING_SIZE = 1024 * 1024,
    MIN_RING_SIZE = 64 * 1024,
    MAX_STACK_SIZE = 63 * 1024, /* a record's size has 16 bits */
    LARGE_STACK_SIZE = 16 * 1024,
    SMALL_STACK_SIZE = 8 * 1024,
    MIN_STACKS_PER_RING = 64,
    /* Offsets in the body of a sample. */
    SAMPLE_ID = 0,
    SAMPLE_TIME = 8,
    SAMPLE_USER_STATE = 16,
    MAX_SAMPLE_HEAD_SIZE = 512,
    /* Offsets in the body of a PERF_RECORD_MMAP2. */
    MMAP_ADDRESS = 8,
    MMAP_LENGTH = 16,
    MMAP_INODE = 40,
    MMAP_PROTECTION = 56,
};

typedef struct {
    int fd;
    uint64_t id;
    unsigned left;    /* hits until it disables itself, going by the samples read so far */
    unsigned added;   /* hits from the last PERF_EVENT_IOC_REFRESH, not yet in `left` */
    int64_t added_at; /* when they were added; too late if the last of `left` came first */
    uint64_t granted; /* all the hits that it has been given */
} Breakpoint;

typedef struct {
    int fd; /* a dummy event, which reports context switches, mappings, forks and the exit */
    PerfRing buffer;
    uint32_t stack_size;
} Ring;

struct BreakpointSampler {
    pid_t tid;
    const Arch *arch;
    Ring ring;
    Breakpoint breakpoints[MAX_BREAKPOINTS];
    unsigned count;
    bool is_armed;

    int64_t cpu_ns, running_since; /* `running_since` is 0 while the thread is off the CPU */
    bool is_runnable;

    ThreadActivity activity;
    Range heap, last_mapping; /* as last reported */
};

static int open_ring_event(pid_t tid)
{
    struct perf_event_attr attributes = perf_event_dummy();
    attributes.context_switch = true;
    attributes.task = true;
    attributes.mmap_data = true;
    attributes.mmap2 = true;
    attributes.sample_id_all = true;
    perf_event_use_our_clock(&attributes);
    return perf_event_open(&attributes, tid, -1);
}

/* Halves the size until mmap succeeds, since an unprivileged user may lock only so much memory. */
static bool open_ring(Ring *ring, pid_t tid, size_t size, size_t min_size)
{
    int fd = open_ring_event(tid);
    if (fd < 0)
        return false;
    for (size = (size_t)1 << g_bit_nth_msf(size | 1, -1); size >= min_size; size /= 2) {
        PerfRing buffer;
        if (perf_ring_map(&buffer, fd, size)) {
            *ring = (Ring){fd, buffer,
                           size >= (size_t)LARGE_STACK_SIZE * MIN_STACKS_PER_RING * 2
                               ? LARGE_STACK_SIZE
                               : SMALL_STACK_SIZE};
            return true;
        }
    }
    close(fd);
    errno = ENOMEM;
    return false;
}

static void close_ring(Ring *ring)
{
    perf_ring_unmap(&ring->buffer);
    close(ring->fd);
}

static void advance_clock(BreakpointSampler *sampler, int64_t time, bool is_running)
{
    sampler->cpu_ns += sampler->running_since ? MAX(time - sampler->running_since, 0) : 0;
    sampler->running_since = is_running ? time : 0;
}

/* The ring reports only context switches, so the initial state comes from /proc. */
static void sync_run_state(BreakpointSampler *sampler)
{
    ProcStat stat;
    sampler->is_runnable = procfs_read_stat(sampler->tid, &stat) && stat.state == 'R';
    advance_clock(sampler, clock_now(), sampler->is_runnable);
}

static Range find_heap(const MemoryMap *map)
{
    for (unsigned i = 0; map && i < map->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        if (g_str_equal(mapping->path, "[heap]"))
            return (Range){mapping->start, mapping->end};
    }
    return (Range){0};
}

BreakpointSampler *breakpoint_sampler_new(const Task *task, size_t size)
{
    const Arch *arch = task->process->arch;
    BreakpointSampler sampler = {
        .tid = task->tid, .arch = arch, .heap = find_heap(task->process->map)};
    if (!open_ring(&sampler.ring, task->tid,
                   CLAMP(size, (size_t)MIN_RING_SIZE, (size_t)SMALL_RING_SIZE), MIN_RING_SIZE))
        return NULL;
    sync_run_state(&sampler);
    return g_memdup2(&sampler, sizeof sampler);
}

/*
 * Disabling the group leader disables all the breakpoints at one instant. Their IDs are kept, to
 * match the samples that are still unread.
 */
void breakpoint_sampler_disarm(BreakpointSampler *sampler)
{
    if (!sampler->is_armed)
        return;
    if (sampler->count > 0)
        ioctl(sampler->breakpoints[0].fd, PERF_EVENT_IOC_DISABLE, 0);
    for (unsigned i = sampler->count; i-- > 0;)
        close(sampler->breakpoints[i].fd);
    sampler->is_armed = false;
}

void breakpoint_sampler_free(BreakpointSampler *sampler)
{
    breakpoint_sampler_disarm(sampler);
    close_ring(&sampler->ring);
    g_free(sampler);
}

size_t breakpoint_sampler_size(const BreakpointSampler *sampler)
{
    return sampler->ring.buffer.size;
}

void breakpoint_sampler_enlarge(BreakpointSampler *sampler, size_t size)
{
    breakpoint_sampler_disarm(sampler);
    Ring old = sampler->ring;
    if (!open_ring(&sampler->ring, sampler->tid, MIN(size, (size_t)LARGE_RING_SIZE),
                   2 * old.buffer.size))
        return;
    close_ring(&old);
    sync_run_state(sampler);
}

static bool add_breakpoint(BreakpointSampler *sampler, uint64_t address)
{
    struct perf_event_attr attributes = breakpoint_attributes(address);
    attributes.sample_period = 1;
    attributes.sample_type = PERF_SAMPLE_IDENTIFIER;
    perf_event_want_user_state(&attributes, sampler->arch, sampler->ring.stack_size);
    perf_event_use_our_clock(&attributes);
    int leader = sampler->count > 0 ? sampler->breakpoints[0].fd : -1;
    int fd = perf_event_open(&attributes, sampler->tid, leader);
    if (fd < 0)
        return false;
    Breakpoint *breakpoint = &sampler->breakpoints[sampler->count++];
    *breakpoint = (Breakpoint){.fd = fd};
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->ring.fd) == 0 &&
           ioctl(fd, PERF_EVENT_IOC_ID, &breakpoint->id) == 0;
}

/*
 * A breakpoint may have used up its hits since its samples were read. Enabling it again would leave
 * it on with no limit until that is noticed, which a suspended stackshot cannot do.
 */
static bool has_run_out(const Breakpoint *breakpoint)
{
    uint64_t count;
    return breakpoint->granted > 0 && read(breakpoint->fd, &count, sizeof count) == sizeof count &&
           count >= breakpoint->granted;
}

/* The group leader comes last, since enabling it starts the whole group. */
void breakpoint_sampler_extend(BreakpointSampler *sampler, unsigned hits)
{
    unsigned room =
        (unsigned)(sampler->ring.buffer.size / (sampler->ring.stack_size + MAX_SAMPLE_HEAD_SIZE));
    hits = CLAMP(hits, 1, room / 2);
    for (unsigned i = sampler->count; i-- > 0;) {
        Breakpoint *breakpoint = &sampler->breakpoints[i];
        breakpoint->left += breakpoint->added;
        breakpoint->added = has_run_out(breakpoint) ? 0 : hits - MIN(breakpoint->left, hits);
        breakpoint->granted += breakpoint->added;
        if (breakpoint->added)
            ioctl(breakpoint->fd, PERF_EVENT_IOC_REFRESH, breakpoint->added);
        breakpoint->added_at = breakpoint->left ? clock_now() : 0;
    }
}

/*
 * Breakpoint events are never reused. On recent kernels, an event that has used up its
 * PERF_EVENT_IOC_REFRESH count and is enabled again traps at every call but reports no sample, so
 * nothing limits its cost.
 */
bool breakpoint_sampler_arm(BreakpointSampler *sampler, const uint64_t *addresses, unsigned count,
                            unsigned hits)
{
    breakpoint_sampler_disarm(sampler);
    sampler->count = 0;
    sampler->is_armed = true;
    for (unsigned i = 0; i < count; i++)
        if (!add_breakpoint(sampler, addresses[i]))
            return false;
    breakpoint_sampler_extend(sampler, hits);
    return true;
}

void breakpoint_sampler_grow_stack_copy(BreakpointSampler *sampler, const BreakpointSample *sample)
{
    Ring *ring = &sampler->ring;
    if (sample->stack.size == ring->stack_size &&
        2 * (size_t)ring->stack_size * MIN_STACKS_PER_RING <= ring->buffer.size)
        ring->stack_size = MIN(2 * ring->stack_size, (uint32_t)MAX_STACK_SIZE);
}

/* Counts a hit at `time`. Returns whether this hit made the breakpoint disable itself. */
static bool count_hit(Breakpoint *breakpoint, int64_t time)
{
    bool was_last = breakpoint->left == 1 && (!breakpoint->added || time < breakpoint->added_at);
    if (breakpoint->left <= 1) {
        breakpoint->left += breakpoint->added;
        breakpoint->added = 0;
    }
    breakpoint->left -= breakpoint->left > 0;
    return was_last;
}

static bool read_sample(BreakpointSampler *sampler, Bytes body, BreakpointSample *sample)
{
    *sample = (BreakpointSample){0};
    while (sample->breakpoint < sampler->count &&
           sampler->breakpoints[sample->breakpoint].id != bytes_u64(body, SAMPLE_ID))
        sample->breakpoint++;
    int64_t time = (int64_t)bytes_u64(body, SAMPLE_TIME);
    advance_clock(sampler, time, true);
    sampler->is_runnable = true;
    if (sample->breakpoint == sampler->count ||
        !perf_sample_read_user_state(bytes_after(body, SAMPLE_USER_STATE), sampler->arch,
                                     &sample->registers, &sample->stack))
        return false;
    sample->cpu_ns = sampler->cpu_ns;
    sample->is_last = count_hit(&sampler->breakpoints[sample->breakpoint], time);
    return true;
}

/* With sample_id_all, every record other than a sample ends with its time. */
static void read_switch(BreakpointSampler *sampler, const PerfRecord *record)
{
    uint16_t flags = record->header.misc;
    bool is_leaving =
        record->header.type == PERF_RECORD_EXIT || flags & PERF_RECORD_MISC_SWITCH_OUT;
    int64_t time = (int64_t)bytes_u64(record->body, record->body.size - sizeof time);
    advance_clock(sampler, time, !is_leaving);
    sampler->is_runnable = !is_leaving || flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    sampler->activity.sleeps += !sampler->is_runnable;
}

/* The kernel reports a new mapping merged with its neighbours, so the known part is taken off. */
static void read_mapping(BreakpointSampler *sampler, Bytes body)
{
    if (bytes_u64(body, MMAP_INODE) || !(bytes_u32(body, MMAP_PROTECTION) & PROT_WRITE))
        return;
    uint64_t start = bytes_u64(body, MMAP_ADDRESS), size = bytes_u64(body, MMAP_LENGTH);
    bool is_heap = start == sampler->heap.start;
    Range *known = is_heap ? &sampler->heap : &sampler->last_mapping;
    uint64_t known_size = known->end - known->start, growth = size;
    if (is_heap || (size > known_size && (start == known->start || start + size == known->end)))
        growth -= MIN(known_size, size);
    *known = (Range){start, start + size};
    if (growth >= LARGE_BLOCK_BYTES)
        sampler->activity.mapped_bytes += (int64_t)growth;
}

static bool is_full(const Ring *ring)
{
    return ring->buffer.size - perf_ring_unread_size(&ring->buffer) <
           ring->stack_size + MAX_SAMPLE_HEAD_SIZE;
}

bool breakpoint_sampler_next(BreakpointSampler *sampler, BreakpointSample *sample)
{
    for (;;) {
        bool was_full = is_full(&sampler->ring);
        PerfRecord record;
        if (!perf_ring_next(&sampler->ring.buffer, &record))
            return false;
        uint32_t type = record.header.type;
        if (type == PERF_RECORD_SAMPLE && read_sample(sampler, record.body, sample)) {
            sample->is_last |= was_full;
            return true;
        }
        if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_EXIT)
            read_switch(sampler, &record);
        else if (type == PERF_RECORD_MMAP2)
            read_mapping(sampler, record.body);
        else if (type == PERF_RECORD_FORK)
            sampler->activity.children++;
    }
}

int64_t breakpoint_sampler_cpu_ns(const BreakpointSampler *sampler)
{
    return sampler->cpu_ns + (sampler->running_since ? clock_now() - sampler->running_since : 0);
}

ThreadActivity breakpoint_sampler_activity(const BreakpointSampler *sampler)
{
    return sampler->activity;
}

bool breakpoint_sampler_is_runnable(const BreakpointSampler *sampler)
{
    return sampler->is_runnable;
}
