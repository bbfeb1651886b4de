/* Reading locks inside the pause, since an owner changes while its waiters sleep. */
#pragma once

#include "target/task.h"

/* Whether a futex call takes a lock whose word is its owner's ID, by the kernel's own rule. */
bool futex_inherits_priority(const Syscall *call);

/* The futex that `call` sleeps on, if what it expects there could be a held lock; otherwise 0. */
uint64_t lock_words_address(const Arch *arch, const Syscall *call);

/* Fills in `lock` for each of `tasks` that has an address there, with one read for a process. */
void lock_words_read(const GPtrArray *tasks);
