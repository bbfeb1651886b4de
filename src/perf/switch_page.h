/*
 * A switch page is the mapped control page of a perf event that counts nothing. The kernel rewrites
 * it whenever the event's thread is given a CPU, so it shows with no system call that a thread has
 * not run.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether one more may be mapped: the kernel supports them, and locked memory is left. */
bool switch_page_is_available(void);

/*
 * Returns a word that changes whenever the thread is given a CPU; NULL on failure. It stops
 * changing if the thread exits, or executes a privileged program.
 */
const volatile uint32_t *switch_page_map(pid_t tid);
/* Does nothing for NULL. */
void switch_page_unmap(const volatile uint32_t *word);
