/* A FaultEvent samples the addresses of one thread's major page faults, one between reads. */
#pragma once

#include <sys/types.h>

#include "perf/ring.h"

typedef struct {
    int fd; /* -1 while closed */
    PerfRing ring;
} FaultEvent;

#define FAULT_EVENT_CLOSED ((FaultEvent){.fd = -1})

/* It stays closed on failure. It sees only the faults of user code. */
void fault_event_open(FaultEvent *event, pid_t tid);
void fault_event_close(FaultEvent *event);
/* The address of the first fault since the last one was taken; 0 if there has been none. */
uint64_t fault_event_take(FaultEvent *event);
