/* What a futex is being used as, from the names of the functions that sleep on it. */
#pragma once

#include "waits/glibc.h"

typedef struct {
    WaitKind kind;
    Glibc *glibc;    /* NULL unless the futex is in one of glibc's own types */
    bool is_private; /* the futex is the thread's own, and says nothing of what it waits for */
    unsigned offset; /* of the futex in a lock that is not glibc's */
} FutexUse;

/* Of kind WAIT_FUTEX if no name tells. The names of each stack are looked at only once. */
FutexUse futex_use_of(Waits *waits, const Waiter *waiter);
