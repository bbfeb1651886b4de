/*
 * A StopTimer is a perf event that sends a thread one signal, and only while the thread is in user
 * code. A traced thread stops even for a signal that it ignores. So this stops a thread without
 * PTRACE_INTERRUPT, which would end early whatever it was doing in the kernel.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int fd; /* -1 while closed */
    int signal;
    bool is_spent; /* it is slow, or may have a signal left, to which arming would add another */
} StopTimer;

#define STOP_TIMER_CLOSED ((StopTimer){.fd = -1})

/* Opens the event if it is closed, and arms it. False on failure. */
bool stop_timer_arm(StopTimer *timer, pid_t tid, int signal);
/* Makes it look for user code less often, since each look interrupts the thread's CPU. */
void stop_timer_slow_down(StopTimer *timer);
/* Sends no more signals. One may be pending, which stop_timer_sent knows only until the close. */
void stop_timer_disarm(StopTimer *timer);
void stop_timer_close(StopTimer *timer);

/* Whether `info` describes this timer's signal. */
bool stop_timer_sent(const StopTimer *timer, const siginfo_t *info);
