/* The threads that a JVM or V8 has for itself, which run none of the program. */
#pragma once

#include "profile/profile.h"

typedef enum {
    SERVICE_NONE,
    SERVICE_OTHER,
    SERVICE_COMPILER,
    SERVICE_COLLECTOR,
} VmService;

/* What the thread does for its VM; SERVICE_NONE if it may run the program. */
VmService sample_vm_service(const Sample *sample);
/* Whether all the thread's whole stacks are of a service, and it has one. */
bool thread_is_vm_service(const Thread *thread);

/* Whether it is one of the threads on which V8 compiles and collects. */
bool sample_is_v8_worker(const Sample *sample);
