/* What a futex is for, such as a mutex or a join, from its words and its waiter's stack. */
#pragma once

#include "waits/libc.h"

typedef struct {
    WaitKind kind;
    const Libc *libc; /* NULL unless the futex is in one of the C library's own types */
    bool is_private;  /* a per-thread futex, whose address does not identify the lock */
    unsigned offset;  /* of the futex in a lock that is not the C library's */
    bool destroys;    /* it is destroying a condition, and waits for the waiters to leave */
} FutexUse;

/* Classifies the waiter's futex; WAIT_FUTEX if nothing is recognised. */
FutexUse futex_use_of(Waits *waits, const Waiter *waiter);

/* Whether the names on its stack show the waiter locking a glibc mutex, whatever its call. */
bool futex_use_is_in_glibc_mutex(const Waiter *waiter);
