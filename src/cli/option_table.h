/* Every option: its names, the commands that take it, and what it sets. */
#pragma once

#include "cli/options.h"

typedef struct {
    const char *name;
    char letter;       /* 0 if it has none */
    unsigned commands; /* a bit for each Command */
    bool takes_value;
    /* One of these: a function, or the offset in Options of a string or of a bool. */
    bool (*apply)(Options *options, const char *value, GError **error);
    size_t text, flag;
} OptionRule;

/* Up to one with no name. */
extern const OptionRule option_rules[];
