/* The output formats. */
#pragma once

#include <stdio.h>

#include "analysis/difference.h"

/* How text should look where it is going. */
typedef struct {
    unsigned width;
    bool colour;
} Style;

typedef struct {
    const char *name;
    const char *extensions[3]; /* ends with NULL */
    /* A write error is left in `file`'s error flag. */
    void (*write)(const Report *report, Style style, FILE *file);
    /* NULL if the format has no form for a difference. */
    void (*write_difference)(const Difference *difference, Style style, FILE *file);
    /* Shows the newest snapshot alone, and sets the report's `shown` to that. It may be NULL. */
    void (*write_latest)(Report *report, Style style, FILE *file);
    bool is_binary;
} Format;

extern const Format text_format, json_format, folded_format, pprof_format, speedscope_format,
    trace_format, html_format, recording_format;

/* NULL if there is none of that name. */
const Format *format_named(const char *name);
/* The format that the path's extension stands for, or NULL. */
const Format *format_for_path(const char *path);
/* Returns the names, with commas between. The caller frees it. */
char *format_list_names(bool for_difference);
