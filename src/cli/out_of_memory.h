/*
 * When an allocation fails, stackshot says so and exits, where GLib would abort and jansson would
 * leave things out. The kernel then releases any thread that stackshot had stopped.
 */
#pragma once

/* Call it before any thread is started. `status` is the exit status to end with. */
void out_of_memory_catch(int status);

/*
 * For a command that only reads files and starts no program. It also makes allocations fail just
 * short of its cgroup's limit, at which the kernel would kill it without a word.
 */
void out_of_memory_expect_from_files(void);

/* Call it before taking over the terminal, which is then given back as it is now. */
void out_of_memory_save_terminal(void);
