/* What the VM's own functions on a stack say about it. They have names only if libjvm.so has. */
#pragma once

#include "runtimes/jvm/jvm.h"

typedef enum {
    VM_AT_SAFEPOINT = 1 << 0, /* the VM thread is stopping all Java threads, or has */
    VM_HANDSHAKE = 1 << 1,    /* but this operation stops one at a time */
    VM_COLLECTS = 1 << 2,
    VM_COLLECTS_YOUNG = 1 << 3,
    VM_COLLECTS_OLD = 1 << 4,
    VM_AWAITS_SAFEPOINT_END = 1 << 5,
    VM_AWAITS_MEMORY = 1 << 6,
    VM_INITIALIZES_CLASS = 1 << 7,
} VmActivity;

/* The activities of the `frames` (RuntimeFrame) that are inside the innermost Java method. */
unsigned jvm_activities(Jvm *jvm, const GArray *frames);
