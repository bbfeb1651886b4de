/* SymbolOptions say where else to look for debug files and sources, and what else to read. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *from, *to;
} SourceMapping;

typedef struct {
    GPtrArray *debug_directories; /* char; may be NULL */
    GArray *source_map;           /* SourceMapping; may be NULL */
    bool with_arguments;
    bool without_commands; /* read no command lines */
    bool only_titles;      /* of command lines, keep only those like "nginx: worker process" */
    bool without_kernel;   /* reading the kernel's symbols takes about as long as all the rest */
} SymbolOptions;
