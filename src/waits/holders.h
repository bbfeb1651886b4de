/*
 * The holders of a wait are the threads or processes that could end it, such as a lock's owner.
 * These functions add them to a Wait, and drop any past MAX_HOLDERS.
 */
#pragma once

#include "waits/context.h"

/* Adds a thread of the target. */
void holders_add_task(Wait *wait, const Task *task);

/* Adds a thread of any process, unless it has ended. */
void holders_add_thread(Waits *waits, Wait *wait, pid_t tid);

/* The same for a process. The holder has a thread ID only if the process has just one thread. */
void holders_add_process(Waits *waits, Wait *wait, pid_t pid);

/* Adds each process that `query` finds. */
void holders_add_openers(Waits *waits, Wait *wait, const OpenerQuery *query);

/* Whether the pause may have caused the task's wait for a lock. `holder` is NULL if unknown. */
bool pause_may_have_caused_wait(const Task *task, const Task *holder);
