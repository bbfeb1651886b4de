/* A Crash is the fatal signal that ended a process, or that it is dumping core for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t tid;  /* the thread that got the signal; 0 if that is unknown */
    int signal; /* 0 if there was none, or if it is unknown */
    bool dumps_core;
    bool has_fault_address;
    uint64_t fault_address;
} Crash;

static inline bool crash_has_happened(const Crash *crash)
{
    return crash->signal || crash->dumps_core;
}

/* Whether the default action of the signal is to dump core. */
bool signal_dumps_core(int signal);

/* The signal that a process is dying of; 0 if none, or if the kernel does not say yet. */
int crash_signal_of(pid_t pid);
/*
 * The crash of a process that has exited; all zeros if it did not crash. Once it has been reaped,
 * only a recent kernel can tell, and only through a `pidfd` that is not -1.
 */
Crash crash_of_ended(pid_t pid, int pidfd);

/* As "SIGSEGV at address 0x10" or "SIGABRT". The caller frees it. */
char *crash_describe_signal(const Crash *crash);
