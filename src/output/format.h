/* The output formats. */
#pragma once

#include <stdio.h>

#include "analysis/report.h"

/* How text should look where it is going. */
typedef struct {
    unsigned width;
    bool colour;
} Style;

typedef struct {
    const char *name;
    const char *extension;
    /* A write error is left in `file`'s error flag. */
    void (*write)(const Report *report, Style style, FILE *file);
} Format;

extern const Format text_format, json_format, folded_format;

/* NULL if there is none of that name. */
const Format *format_named(const char *name);
/* The format that the path's extension stands for, or else text. */
const Format *format_for_path(const char *path);
/* Returns all the names, with commas between. The caller frees it. */
char *format_list_names(void);
