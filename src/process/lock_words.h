/*
 * Lock words are the memory at a futex that a thread waits on, where a lock records its owner. They
 * are read during the pause, because the owner can change while the waiters sleep.
 */
#pragma once

#include "process/task.h"

/* Whether a futex call is FUTEX_LOCK_PI or FUTEX_LOCK_PI2, whose word is the owner's thread ID. */
bool futex_inherits_priority(const Syscall *call);
/* Whether the futex word holds the owner's ID, as in robust and priority-inheritance mutexes. */
bool futex_word_is_owner(const Syscall *call);

/* The futex address that `call` waits on, if the expected value suits a held lock; otherwise 0. */
uint64_t lock_words_address(const Arch *arch, const Syscall *call);

/* Forgets the words of `tasks` (Task), which are from an earlier capture. */
void lock_words_forget(const GPtrArray *tasks);

/*
 * Fills in `lock` for each of `tasks` that waits at a `lock.address`. Words that are as they were
 * at the last read extend `lock.constant`. The locks of one process are read in one batch.
 */
void lock_words_read(const GPtrArray *tasks);
/* The same, but where the words have changed the earlier ones are kept. */
void lock_words_extend(const GPtrArray *tasks);

/*
 * Equal words do not show that a lock stayed held, since its owner may have released it and taken
 * it again. But releasing a contended lock wakes the thread that has waited longest. So this
 * shrinks `lock.constant` to the last read, unless the lock is marked as contended, all of `tasks`
 * that wait for it are still asleep, and one has been since `time`, after which all the other
 * threads were looked at.
 */
void lock_words_check_waiters(const GPtrArray *tasks, int64_t time);

/*
 * Whether there was an instant at which the waiter was in its recorded sleep, the lock had the
 * recorded words, and `holder`, unless it is NULL, was where it is recorded.
 */
bool lock_words_are_proved(const Task *waiter, const Task *holder);

/*
 * For a futex whose value does not look like a held lock's, but whose waiter's stack has shown it
 * to be one. Reads the words now, after the capture, and has later captures read them in time.
 */
void lock_words_read_late(Task *waiter);
/* Whether words that were read late held at the capture, as `holder` and the waiter have slept on.
 */
bool lock_words_are_proved_late(Task *waiter, Task *holder);
