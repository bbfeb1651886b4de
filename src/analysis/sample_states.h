/* Questions about a sample's state and system call. */
#pragma once

#include <string.h>

#include "profile/profile.h"

/* Whether a signal or a debugger has stopped the thread, or its cgroup has frozen it. */
static inline bool sample_is_stopped(const Sample *sample)
{
    return sample->state == THREAD_STOPPED || (sample->wait && sample->wait->kind == WAIT_FROZEN);
}

/* Whether its system call is a form of poll, epoll or select. */
static inline bool sample_is_in_poll(const Sample *sample)
{
    return sample->syscall &&
           (strstr(sample->syscall, "poll") || strstr(sample->syscall, "select"));
}
