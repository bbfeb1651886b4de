/* The sentences in which findings describe the nodes of the wait graph. */
#pragma once

#include "findings/wait_graph.h"

/* Appends as "4312 curl, in fetch, api.c:40, has waited 7.0 s to connect to 10.0.0.7:443". */
void append_node(GString *text, const WaitNode *node);

/*
 * Appends a sentence for each thread on the way from `first`, which the text has described, to the
 * one at the end of its wait. Returns that one, which is `first` if the wait leads nowhere. If the
 * way reaches `stop`, which may be NULL, that is returned and not described.
 */
const WaitNode *append_chain(GString *text, const WaitNode *first, const WaitNode *stop);

/* Appends a sentence on the threads (WaitNode) that wait as a consequence, if there are any. */
void append_behind(GString *text, const GPtrArray *behind);

/*
 * Appends a sentence for each of up to `limit` groups of `nodes` (WaitNode) that wait in the same
 * way at the same line, the most telling first, and counts the rest.
 */
void append_groups(GString *text, const GPtrArray *nodes, unsigned limit);

/* The same after "Meanwhile,", with any goroutines first. Parked threads get one example. */
void append_meanwhile(GString *text, const GPtrArray *nodes, unsigned limit);

/*
 * Appends as " 4 other threads are parked. For example, 4315 worker, in …", for those of `nodes`
 * that are, apart from a runtime's own. The example is the one that is most likely to be stuck.
 */
void append_parked(GString *text, const GPtrArray *nodes);

/* Appends as " (also waiting there: 4313 worker-2)", for all but the first of `nodes`. */
void append_others_at_line(GString *text, const GPtrArray *nodes);

/* A key that is equal for threads that wait in the same way at one line. The caller frees it. */
char *wait_node_key(const WaitNode *node);

/* Appends a duration, as "7.0 s" or "41 minutes". */
void append_age(GString *text, int64_t ns);
/* Appends the channel's name, cut to a width. */
void append_channel(GString *text, const Channel *channel);
