/* Which lock a sleeping Java thread wants, and who holds it. */
#pragma once

#include "runtimes/jvm/jvm.h"

struct JvmLocks *jvm_locks_new(void);
void jvm_locks_free(struct JvmLocks *locks);

/* The object of an ObjectMonitor. See objects.h. */
uint64_t jvm_monitor_object(const Jvm *jvm, uint64_t monitor);

/* For a thread whose `wanted` is set. What cannot be read or proved now is left out. */
ManagedLock jvm_read_lock(Jvm *jvm, Task *waiter);
