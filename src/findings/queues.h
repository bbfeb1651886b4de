/* What a process's sockets say about the work that is waiting for it. */
#pragma once

#include "findings/context.h"

/* How an accepted connection that has been quiet for a while speaks against being idle. */
typedef enum {
    NEGLECT_UNANSWERED, /* its request was read, and there is no reply */
    NEGLECT_CLOSED,     /* only the client has closed it */
    NEGLECT_UNWATCHED,  /* no thread would notice a request */
    NEGLECT_NONE,
} Neglect;

/* Returns the first of those that the process has, and appends a sentence on it. */
Neglect append_neglected(GString *text, const WaitProcess *process);
