/* Every command and option. Parsing, --help and completion all go by these. */
#pragma once

#include "cli/option_parsers.h"

typedef struct {
    const char *name;
    const char *operands, *summary;
    bool may_launch; /* so options end at the program, whose own are not ours */
    bool takes_files;
} CommandRule;

extern const CommandRule command_rules[COMMAND_COUNT];

/* COMMAND_ATTACH for NULL, or for a word that is no command. */
Command command_named(const char *word);

typedef struct {
    const char *name;
    char letter;       /* 0 if it has none */
    unsigned commands; /* a bit for each Command */
    const char *value; /* as "FILE", or as "a|b" for a choice; NULL if it takes none */
    const char *summary;
    /* One of these: a function, or the offset in Options of a string or of a bool. */
    OptionParser *apply;
    size_t text, flag;
    const char *heading; /* of the group that it begins, or NULL */
} OptionRule;

/* Up to one with no name. */
extern const OptionRule option_rules[];

static inline bool option_suits(const OptionRule *rule, Command command)
{
    return rule->commands >> command & 1;
}
