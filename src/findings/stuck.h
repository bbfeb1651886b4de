/* What the findings that are read from the wait graph have in common. */
#pragma once

#include "findings/context.h"

/* Ranks. A deadlock or a hang comes before every finding that is ranked by its share. */
enum {
    HANG_RANK = 50,
    DEADLOCK_RANK = 100,
};

/* Whether a new finding may be about the node: it is the target's, shown, and in no finding yet. */
bool stuck_is_open(const FindingContext *context, const WaitNode *node);

/* Returns a new array of the open nodes that wait for any of `members`, directly or not. */
GPtrArray *stuck_behind(const FindingContext *context, const GPtrArray *members);

/* The title for `kind`, which is "deadlock", "hang", "contention" or "blocked". */
const char *stuck_title(const char *kind);

/*
 * Adds a finding about `members` (WaitNode), with those `behind` them, which may be NULL, and
 * claims their waits. The first member gives the site. Takes ownership of `text`.
 */
Finding *stuck_add(FindingContext *context, const char *kind, const GPtrArray *members,
                   const GPtrArray *behind, GString *text);

/* The function that the thread was started in, as far as it is the user's; or NULL. */
const Function *stuck_thread_entry(const WaitNode *node);
