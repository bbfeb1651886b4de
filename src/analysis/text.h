/*
 * Text helpers make the target's text safe for a terminal, fit it to a width in columns, and format
 * numbers. The caller frees each `char *` result.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* `text`, which need not be UTF-8, with every control character spelled out, as in \x1b. */
char *printable(const char *text);

/* The columns that printable text takes. */
unsigned display_width(const char *text);

/* `text` made printable, and cut to `width` with an ellipsis. */
char *fit_text(const char *text, unsigned width);

/*
 * Like fit_text, for a function's name. To keep the unqualified name, it first drops parameters,
 * then template arguments, then outer scopes.
 */
char *fit_function_name(const char *name, unsigned width);

/* A source file's name with its directory if that fits, and the line unless it is 0. */
char *fit_source_place(const char *path, unsigned line, unsigned width);

/* As "41 µs", "1.2 ms" or "3.0 s". */
char *duration_text(int64_t ns);

/* The same up to a minute and a half, and then as "41 minutes", "3.5 hours" or "12 days". */
char *age_text(int64_t ns);

/* As "48 MB", in powers of a thousand. */
char *bytes_text(int64_t bytes);
/* As "12,345". */
char *count_text(uint64_t count);

/* The suffix for a noun that follows `count`. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
