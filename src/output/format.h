/* A Format is one kind of output file: its name for -f, its extensions, and its writers. */
#pragma once

#include <stdio.h>

#include "analysis/difference.h"

/* How text should look on its destination: the width in columns, and whether to use colour. */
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
    /* Writes only the newest snapshot, and sets report->shown to it. NULL if the format cannot. */
    void (*write_latest)(Report *report, Style style, FILE *file);
    bool is_binary;
} Format;

extern const Format text_format, json_format, folded_format, pprof_format, speedscope_format,
    trace_format, html_format, recording_format;

/* The format with that name, or NULL. */
const Format *format_named(const char *name);
/* The format that the path's extension stands for, or NULL. */
const Format *format_for_path(const char *path);
/*
 * Returns the formats' names, separated by commas; with `for_difference`, only the formats that can
 * write a difference. The caller frees it.
 */
char *format_list_names(bool for_difference);

/* The innermost frame of a queued thread, in the formats that have no other way to say so. */
#define QUEUED_FRAME_NAME "[queued]"
