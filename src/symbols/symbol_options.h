/* Where else to seek debug information and sources, and how much of it is wanted. */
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
} SymbolOptions;
