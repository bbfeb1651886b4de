/*
 * A Go mutex does not record its owner. But the lines on which a function calls Lock and Unlock
 * show where it probably holds one, though not which.
 */
#pragma once

#include "runtimes/go/go.h"

/*
 * Whether `code`, at `address`, is past a line that locks a Mutex or RWMutex and has yet to unlock
 * it. A lock that is taken through an interface, or by a function that returns with it, is missed.
 */
bool go_may_hold_lock(Go *go, const ManagedCode *code, uint64_t address);
