/* Terminal output: error messages, the progress line, and the style of text reports. */
#pragma once

#include "output/format.h"

/* Prints the cause, and under it the remedy, on standard error. */
void print_error(const GError *error);
/* Returns the status for a command that did or did not succeed, and prints any `error`. */
int exit_status(bool has_succeeded, const GError *error);
/* Flushes standard output, and returns the exit status: a failure if any write to it failed. */
int finish_printing(void);

/* Colour and the terminal's width if `file` is a terminal; otherwise plain, at 100 columns. */
Style style_for(FILE *file);

/* Whether standard error is a terminal that a progress line may be drawn on. */
bool progress_is_wanted(void);
/* Replaces the progress line, if one is wanted. */
void progress_show(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The progress callback of FetchOptions, for a download from debuginfod. */
void progress_show_fetch(const char *module, long bytes, long total);
/* Erases the progress line. */
void progress_clear(void);
