#include "target/tripwire.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/clock.h"
#include "target/process.h"

enum {
    LARGE_RING = 8 * 1024 * 1024,
    SMALL_RING = 256 * 1024,
    SMALLEST_RING = 64 * 1024,
    LARGEST_STACK = 63 * 1024, /* a record's size has 16 bits */
    LARGE_STACK = 16 * 1024,
    SMALL_STACK = 8 * 1024,
    LEAST_DEEP_STACKS = 64,
    /* A sample's words after its header. Then come the registers, a size, the stack and its used
     * size. */
    SAMPLE_ID = 1,
    SAMPLE_TIME,
    SAMPLE_ABI,
    SAMPLE_REGISTERS,
    LARGEST_SAMPLE_HEAD = 512,
};

typedef struct {
    int fd;
    uint64_t id;
    unsigned left;    /* hits, of those that have been read */
    unsigned added;   /* on top of those, */
    int64_t added_at; /* which may have been too late */
} Wire;

typedef struct {
    int fd; /* its event only tells when the thread comes and goes */
    struct perf_event_mmap_page *control;
    size_t size;
    uint32_t stack_size;
} Ring;

struct Tripwire {
    pid_t tid;
    const Arch *arch;
    Ring ring;
    uint64_t register_mask;
    Wire wires[MOST_BREAKPOINTS];
    unsigned count;
    bool is_armed;

    int64_t cpu_ns, running_since; /* 0 while it is off the processor */
    bool is_runnable;
};

static uint64_t register_mask(const Arch *arch)
{
    uint64_t mask = 0;
    for (unsigned i = 0; i <= arch->register_count; i++)
        mask |= UINT64_C(1) << arch->sample_slots[i];
    return mask;
}

static void use_our_clock(struct perf_event_attr *attributes)
{
    attributes->use_clockid = true;
    attributes->clockid = CLOCK_MONOTONIC;
    attributes->sample_type |= PERF_SAMPLE_TIME;
}

static int open_ring_event(pid_t tid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = true,
        .context_switch = true,
        .task = true,
        .sample_id_all = true,
    };
    use_our_clock(&attributes);
    return breakpoint_open(&attributes, tid, -1);
}

/* An unprivileged user may lock only so much memory. */
static bool open_ring(Ring *ring, pid_t tid, size_t size, size_t least_size)
{
    int fd = open_ring_event(tid);
    if (fd < 0)
        return false;
    for (size = (size_t)1 << g_bit_nth_msf(size | 1, -1); size >= least_size; size /= 2) {
        void *control =
            mmap(NULL, size + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (control != MAP_FAILED) {
            *ring = (Ring){fd, control, size,
                           size >= (size_t)LARGE_STACK * LEAST_DEEP_STACKS * 2 ? LARGE_STACK
                                                                               : SMALL_STACK};
            return true;
        }
    }
    close(fd);
    errno = ENOMEM;
    return false;
}

static void close_ring(const Ring *ring)
{
    munmap(ring->control, ring->size + (size_t)getpagesize());
    close(ring->fd);
}

static void advance_clock(Tripwire *tripwire, int64_t time, bool is_running)
{
    tripwire->cpu_ns += tripwire->running_since ? MAX(time - tripwire->running_since, 0) : 0;
    tripwire->running_since = is_running ? time : 0;
}

/* A ring tells only of changes. */
static void set_clock(Tripwire *tripwire)
{
    ProcStat stat;
    tripwire->is_runnable = procfs_read_stat(tripwire->tid, &stat) && stat.state == 'R';
    advance_clock(tripwire, clock_now(), tripwire->is_runnable);
}

Tripwire *tripwire_new(const Task *task, size_t size)
{
    const Arch *arch = task->process->arch;
    Tripwire tripwire = {.tid = task->tid, .arch = arch, .register_mask = register_mask(arch)};
    if (!open_ring(&tripwire.ring, task->tid,
                   CLAMP(size, (size_t)SMALLEST_RING, (size_t)SMALL_RING), SMALLEST_RING))
        return NULL;
    set_clock(&tripwire);
    return g_memdup2(&tripwire, sizeof tripwire);
}

/* The first switches the whole group off at one instant. Their IDs stay, for the unread hits. */
void tripwire_disarm(Tripwire *tripwire)
{
    if (!tripwire->is_armed)
        return;
    if (tripwire->count > 0)
        ioctl(tripwire->wires[0].fd, PERF_EVENT_IOC_DISABLE, 0);
    for (unsigned i = tripwire->count; i-- > 0;)
        close(tripwire->wires[i].fd);
    tripwire->is_armed = false;
}

void tripwire_free(Tripwire *tripwire)
{
    tripwire_disarm(tripwire);
    close_ring(&tripwire->ring);
    g_free(tripwire);
}

size_t tripwire_size(const Tripwire *tripwire)
{
    return tripwire->ring.size;
}

void tripwire_enlarge(Tripwire *tripwire, size_t size)
{
    tripwire_disarm(tripwire);
    Ring old = tripwire->ring;
    if (!open_ring(&tripwire->ring, tripwire->tid, MIN(size, (size_t)LARGE_RING), 2 * old.size))
        return;
    close_ring(&old);
    set_clock(tripwire);
}

static bool lay_wire(Tripwire *tripwire, uint64_t address)
{
    struct perf_event_attr attributes = breakpoint_at(address);
    attributes.sample_period = 1;
    attributes.sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = tripwire->register_mask;
    attributes.sample_stack_user = tripwire->ring.stack_size;
    use_our_clock(&attributes);
    int leader = tripwire->count > 0 ? tripwire->wires[0].fd : -1;
    int fd = breakpoint_open(&attributes, tripwire->tid, leader);
    if (fd < 0)
        return false;
    Wire *wire = &tripwire->wires[tripwire->count++];
    *wire = (Wire){.fd = fd};
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, tripwire->ring.fd) == 0 &&
           ioctl(fd, PERF_EVENT_IOC_ID, &wire->id) == 0;
}

/* The first comes last, since it switches the others on. */
void tripwire_extend(Tripwire *tripwire, unsigned hits)
{
    unsigned room =
        (unsigned)(tripwire->ring.size / (tripwire->ring.stack_size + LARGEST_SAMPLE_HEAD));
    hits = CLAMP(hits, 1, room / 2);
    for (unsigned i = tripwire->count; i-- > 0;) {
        Wire *wire = &tripwire->wires[i];
        wire->left += wire->added;
        wire->added = hits - MIN(wire->left, hits);
        if (wire->added)
            ioctl(wire->fd, PERF_EVENT_IOC_REFRESH, wire->added);
        wire->added_at = wire->left ? clock_now() : 0;
    }
}

/*
 * Wires are never used again. On recent kernels one that has gone off, and is switched on again,
 * traps at every call but reports none, and so has no limit.
 */
bool tripwire_arm(Tripwire *tripwire, const uint64_t *addresses, unsigned count, unsigned hits)
{
    tripwire_disarm(tripwire);
    tripwire->count = 0;
    tripwire->is_armed = true;
    for (unsigned i = 0; i < count; i++)
        if (!lay_wire(tripwire, addresses[i]))
            return false;
    tripwire_extend(tripwire, hits);
    return true;
}

void tripwire_deepen(Tripwire *tripwire, const Hit *hit)
{
    Ring *ring = &tripwire->ring;
    if (hit->stack.size == ring->stack_size &&
        2 * (size_t)ring->stack_size * LEAST_DEEP_STACKS <= ring->size)
        ring->stack_size = MIN(2 * ring->stack_size, (uint32_t)LARGEST_STACK);
}

/* Returns whether it went off at this hit. */
static bool spend_hit(Wire *wire, int64_t time)
{
    bool went_off = wire->left == 1 && (!wire->added || time < wire->added_at);
    if (wire->left <= 1) {
        wire->left += wire->added;
        wire->added = 0;
    }
    wire->left -= wire->left > 0;
    return went_off;
}

static void read_registers(const Tripwire *tripwire, const uint64_t *values, Registers *registers)
{
    const Arch *arch = tripwire->arch;
    uint64_t word_mask = UINT64_MAX >> (64 - 8 * arch->word_size);
    for (unsigned i = 0; i <= arch->register_count; i++) {
        uint64_t below = tripwire->register_mask & ((UINT64_C(1) << arch->sample_slots[i]) - 1);
        uint64_t value = values[__builtin_popcountll(below)] & word_mask;
        if (i < arch->register_count)
            registers_set(registers, i, value);
        else
            registers->pc = value;
    }
}

static bool read_sample(Tripwire *tripwire, uint64_t *words, Hit *hit)
{
    *hit = (Hit){0};
    while (hit->wire < tripwire->count && tripwire->wires[hit->wire].id != words[SAMPLE_ID])
        hit->wire++;
    advance_clock(tripwire, (int64_t)words[SAMPLE_TIME], true);
    tripwire->is_runnable = true;
    if (hit->wire == tripwire->count || words[SAMPLE_ABI] == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    hit->cpu_ns = tripwire->cpu_ns;
    hit->is_last = spend_hit(&tripwire->wires[hit->wire], (int64_t)words[SAMPLE_TIME]);
    read_registers(tripwire, words + SAMPLE_REGISTERS, &hit->registers);
    uint64_t *stack = words + SAMPLE_REGISTERS + __builtin_popcountll(tripwire->register_mask);
    hit->stack = (StackCopy){.address = hit->registers.value[tripwire->arch->sp],
                             .size = stack[0] ? stack[1 + stack[0] / sizeof *stack] : 0,
                             .bytes = (uint8_t *)(stack + 1)};
    return true;
}

/* Copies out the next record. NULL if there is none. */
static struct perf_event_header *take_record(Tripwire *tripwire, bool *is_full)
{
    static _Thread_local uint64_t record[(LARGEST_STACK + LARGEST_SAMPLE_HEAD) / sizeof(uint64_t)];
    struct perf_event_mmap_page *control = tripwire->ring.control;
    uint64_t waiting = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) - control->data_tail;
    if (waiting == 0)
        return NULL;
    const uint8_t *ring = (const uint8_t *)control + getpagesize();
    size_t offset = control->data_tail % tripwire->ring.size;
    size_t size = ((const struct perf_event_header *)(ring + offset))->size;
    size_t wanted = MIN(size, sizeof record),
           before_end = MIN(wanted, tripwire->ring.size - offset);
    memcpy(record, ring + offset, before_end);
    memcpy((uint8_t *)record + before_end, ring, wanted - before_end);
    __atomic_store_n(&control->data_tail, control->data_tail + size, __ATOMIC_RELEASE);
    *is_full = tripwire->ring.size - waiting < tripwire->ring.stack_size + LARGEST_SAMPLE_HEAD;
    return (struct perf_event_header *)record;
}

bool tripwire_next(Tripwire *tripwire, Hit *hit)
{
    bool is_full;
    for (struct perf_event_header *record; (record = take_record(tripwire, &is_full));) {
        uint64_t *words = (uint64_t *)record;
        int64_t time = (int64_t)words[record->size / sizeof *words - 1];
        if (record->type == PERF_RECORD_SAMPLE && read_sample(tripwire, words, hit)) {
            hit->is_last |= is_full;
            return true;
        }
        if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_EXIT) {
            bool is_leaving =
                record->type == PERF_RECORD_EXIT || record->misc & PERF_RECORD_MISC_SWITCH_OUT;
            advance_clock(tripwire, time, !is_leaving);
            tripwire->is_runnable =
                !is_leaving || record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        }
    }
    return false;
}

int64_t tripwire_cpu_ns(const Tripwire *tripwire)
{
    return tripwire->cpu_ns + (tripwire->running_since ? clock_now() - tripwire->running_since : 0);
}

bool tripwire_is_runnable(const Tripwire *tripwire)
{
    return tripwire->is_runnable;
}
