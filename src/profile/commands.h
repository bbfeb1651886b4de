/* A CommandLine is what a process was started with, or the title that it has given itself. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *program; /* the command lines of one program are siblings */
    const char *text;    /* with its secrets masked */
    /* These are set by profile_shorten_commands. */
    const char *brief; /* the part that tells it from its siblings; NULL if none does */
    bool has_siblings;
} CommandLine;

/* Whether the text has the usual form of a title, as in "nginx: worker process". */
bool command_is_title(const char *text);

/*
 * Returns a new array with the part (char) of each of `siblings` (const CommandLine) that tells it
 * from the others; "" if there is none. A lone command line keeps all but the program's name.
 */
GPtrArray *commands_shorten(const GPtrArray *siblings);
