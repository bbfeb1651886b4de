/* A process's command line, or the title that it has put in its place, from /proc/PID/cmdline. */
#pragma once

#include "process/process.h"

enum {
    MAX_COMMAND_SIZE = 1024,
};

/*
 * Returns the first 32 KiB of the arguments, with ARGUMENT_SEPARATOR between them and secrets not
 * yet masked. The caller frees it. NULL if there are none, as in a core or during an exit.
 */
char *command_line_read(const Process *process);

/* Returns those arguments with their secrets masked and spaces between them; or NULL. */
char *command_line_text(const char *arguments);

/*
 * Returns a copy of that text in about MAX_COMMAND_SIZE bytes, with "…" for what is left out.
 * Options go first, because a compiler's file comes after any number of them.
 */
char *command_line_abridge(const char *text);
