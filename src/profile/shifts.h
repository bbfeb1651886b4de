/*
 * Each process maps a module at an address of its own, and yet all share their locations and
 * stacks, or every new child would add a copy of them. A location has the address that it has in
 * the first process to use its module, and a ModuleShift says how far from that a thread has it.
 */
#pragma once

#include "profile/profile.h"

typedef struct {
    int64_t time_ns;    /* it holds from the snapshot at this time on */
    const char *module; /* interned */
    int64_t bytes;
} ModuleShift;

/* Adds a shift that is no earlier than the thread's others, unless it holds already. */
void thread_add_shift(Thread *thread, ModuleShift shift);

/* The address of `location` in the thread's process at that time. */
uint64_t thread_address_of(const Thread *thread, int64_t time_ns, const Location *location);

/*
 * Finds the address of `location` in a snapshot of one of the threads `tids` (pid_t). False if it
 * is in none, and its address differs between processes.
 */
bool profile_address_of(const Profile *profile, const GArray *tids, const Location *location,
                        uint64_t *address);
