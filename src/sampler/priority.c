#include "sampler/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Since Linux 6.12 a thread that asks for a shorter slice than another's may preempt it. */
enum {
    MIN_SLICE_NS = 100000,
};

/* The kernel's struct sched_attr, whose header clashes with glibc's. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
} Attributes;

static bool set_attributes(Attributes attributes)
{
    attributes.size = sizeof attributes;
    return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
}

Priority priority_get(void)
{
    bool is_default_policy = sched_getscheduler(0) == SCHED_OTHER;
    Priority priority = {is_default_policy, is_default_policy, getpriority(PRIO_PROCESS, 0)};
    priority_restore(&priority);
    return priority;
}

void priority_raise(Priority *priority)
{
    if (priority->may_be_real_time)
        priority->may_be_real_time =
            set_attributes((Attributes){.policy = SCHED_FIFO, .priority = 1});
}

void priority_restore(const Priority *priority)
{
    if (priority->may_change)
        set_attributes(
            (Attributes){.policy = SCHED_OTHER, .nice = priority->nice, .runtime = MIN_SLICE_NS});
}
