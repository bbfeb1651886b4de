/* Adding to the holders of a wait. Those past MOST_HOLDERS are dropped. */
#pragma once

#include "waits/context.h"

void holders_add_task(Wait *wait, const Task *task);

/* Adds a thread of any process, unless it has ended. */
void holders_add_thread(Waits *waits, Wait *wait, pid_t tid);

/* The same for a process, which is given a thread only if it has just one. */
void holders_add_process(Waits *waits, Wait *wait, pid_t pid);

/* Adds each process that `query` finds. */
void holders_add_openers(Waits *waits, Wait *wait, const OpenerQuery *query);

/* Whether the pause may have caused the task's wait for a lock. `holder` is NULL if unknown. */
bool pause_may_have_provoked(const Task *task, const Task *holder);
