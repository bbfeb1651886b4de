/* What must be known of glibc's insides, all of which can be had without its debug info. */
#pragma once

#include "waits/context.h"

typedef struct Glibc {
    Module *module;
    uint32_t tid_offset; /* of a thread's ID in its pthread_t; 0 if unknown */
} Glibc;

/* NULL unless the module is glibc, or a static program that has it. `waits` owns the result. */
Glibc *glibc_in(Waits *waits, Module *module);

/* The ID, in its own namespace, of the thread that a pthread_t stands for; 0 if unknown. */
pid_t glibc_thread_id(const Glibc *glibc, const Task *task, uint64_t thread);

/* Whether `address` is aligned as the ID in a pthread_t is, or that is unknown. */
bool glibc_may_be_tid(const Glibc *glibc, uint64_t address);

/* "stdout" or the like, if the lock at `address` is that stream's; otherwise NULL. */
const char *glibc_stream_name(const Glibc *glibc, const Waiter *waiter, uint64_t address);
