#include "perf/fault_event.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "perf/event.h"

void fault_event_open(FaultEvent *event, pid_t tid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_ADDR,
        .disabled = true,
        .exclude_kernel = true,
    };
    *event = (FaultEvent){.fd = perf_event_open(&attributes, tid, -1)};
    if (event->fd < 0 || !perf_ring_map(&event->ring, event->fd, (size_t)getpagesize()) ||
        ioctl(event->fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
        fault_event_close(event);
}

void fault_event_close(FaultEvent *event)
{
    perf_ring_unmap(&event->ring);
    if (event->fd >= 0)
        close(event->fd);
    *event = FAULT_EVENT_CLOSED;
}

uint64_t fault_event_take(FaultEvent *event)
{
    uint64_t address = 0;
    for (PerfRecord record; event->fd >= 0 && perf_ring_next(&event->ring, &record);)
        if (record.header.type == PERF_RECORD_SAMPLE)
            address = bytes_u64(record.body, 0);
    if (address)
        ioctl(event->fd, PERF_EVENT_IOC_REFRESH, 1);
    return address;
}
