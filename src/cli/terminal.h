/* Talking to the user: errors, the progress line, and how text should look. */
#pragma once

#include "output/format.h"

/* Prints the cause, and under it the remedy, on standard error. */
void print_error(const GError *error);
/* Returns the status for a command that did or did not succeed, and prints any `error`. */
int exit_status(bool has_succeeded, const GError *error);

/* Colour and the terminal's width if `file` is a terminal; otherwise plain, at 100 columns. */
Style style_for(FILE *file);

/* Whether standard error is a terminal that a progress line may be drawn on. */
bool progress_is_wanted(void);
void progress_show(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* For FetchOptions. */
void progress_show_fetch(const char *module, long bytes, long total);
void progress_clear(void);
