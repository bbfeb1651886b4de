/* A Timeout is the time limit of `stackshot run --timeout`, and what is done when it is up. */
#pragma once

#include "cli/session.h"

typedef struct Timeout Timeout;

/*
 * Starts the clock, and makes the session's sampling end when the time is up. Call it just before
 * the launch. `*program` is where the program's ID will be. Returns NULL, with an error, on
 * failure.
 */
Timeout *timeout_new(const Options *options, Session *session, const pid_t *program,
                     GError **error);
void timeout_free(Timeout *timeout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeout, timeout_free)

/* When the time is up, on the monotonic clock. A NULL timeout's never is. */
int64_t timeout_deadline(const Timeout *timeout);

/* Reports on the processes as they are now, and then ends them all. It prints its own errors. */
void timeout_expire(Timeout *timeout, Outputs *outputs);
