#include "perf/one_shot.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "perf/access.h"

enum {
    RING_SIZE = 64 * 1024,
};

bool one_shot_open(OneShot *shot, pid_t tid, const Arch *arch, bool with_chain)
{
    struct perf_event_attr attributes = perf_event_timer();
    attributes.exclude_kernel = perf_access() != PERF_ACCESS_FULL;
    attributes.wakeup_events = 1;
    attributes.sample_type = PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_callchain_user = !with_chain;
    attributes.exclude_callchain_kernel = attributes.exclude_kernel;
    perf_event_use_our_clock(&attributes);
    perf_event_want_user_state(&attributes, arch, ONE_SHOT_STACK_SIZE);
    *shot = (OneShot){
        .fd = perf_event_open(&attributes, tid, -1), .arch = arch, .has_chain = with_chain};
    if (shot->fd >= 0 && perf_ring_map(&shot->ring, shot->fd, RING_SIZE))
        return true;
    int code = shot->fd >= 0 ? ENOMEM : errno; /* too much locked memory gives EPERM */
    one_shot_close(shot);
    errno = code;
    return false;
}

void one_shot_close(OneShot *shot)
{
    perf_ring_unmap(&shot->ring);
    if (shot->fd >= 0)
        close(shot->fd);
    *shot = ONE_SHOT_CLOSED;
}

/* PERF_EVENT_IOC_REFRESH adds to the samples that are left, so an unused one is not renewed. */
void one_shot_arm(OneShot *shot)
{
    if (shot->has_unused_shot)
        ioctl(shot->fd, PERF_EVENT_IOC_ENABLE, 0);
    else
        ioctl(shot->fd, PERF_EVENT_IOC_REFRESH, 1);
    shot->has_unused_shot = true;
}

void one_shot_arm_after(OneShot *shot, int64_t cpu_ns)
{
    ioctl(shot->fd, PERF_EVENT_IOC_PERIOD, &cpu_ns);
    one_shot_arm(shot);
}

static bool next_sample(OneShot *shot, PerfRecord *record)
{
    while (perf_ring_next(&shot->ring, record)) {
        if (record->header.type == PERF_RECORD_SAMPLE) {
            shot->has_unused_shot = false;
            return true;
        }
    }
    return false;
}

void one_shot_disarm(OneShot *shot)
{
    ioctl(shot->fd, PERF_EVENT_IOC_DISABLE, 0);
    for (PerfRecord record; next_sample(shot, &record);)
        continue;
}

/* Returns a new array of the addresses that follow the marker `context`, up to the next marker. */
static GArray *read_addresses(Bytes chain, uint64_t context)
{
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    uint64_t current = 0;
    for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
        uint64_t address = bytes_u64(chain, at);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            current = address;
        else if (current == context)
            g_array_append_val(addresses, address);
    }
    return addresses;
}

/* The time, the length of the call chain, the chain, and then the user state. */
bool one_shot_take(OneShot *shot, OneShotSample *sample)
{
    PerfRecord record;
    if (!next_sample(shot, &record))
        return false;
    const size_t word = sizeof(uint64_t);
    Bytes chain = bytes_slice(record.body, 2 * word, word * bytes_u64(record.body, word));
    *sample = (OneShotSample){
        .time = (int64_t)bytes_u64(record.body, 0),
        .in_kernel = (record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
    };
    perf_sample_read_user_state(bytes_after(record.body, 2 * word + chain.size), shot->arch,
                                &sample->registers, &sample->stack);
    sample->stack.bytes = g_memdup2(sample->stack.bytes, sample->stack.size);
    if (sample->in_kernel)
        sample->kernel_addresses = read_addresses(chain, (uint64_t)PERF_CONTEXT_KERNEL);
    if (shot->has_chain && sample->stack.size > 0) {
        g_autoptr(GArray) addresses = read_addresses(chain, (uint64_t)PERF_CONTEXT_USER);
        sample->stack.chain = g_array_steal(addresses, &sample->stack.chain_length);
    }
    return true;
}

void one_shot_sample_clear(OneShotSample *sample)
{
    stack_copy_clear(&sample->stack);
    g_clear_pointer(&sample->kernel_addresses, g_array_unref);
}
