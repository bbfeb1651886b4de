/* The tables of all commands and options, which parsing, --help and completion share. */
#pragma once

#include "cli/option_parsers.h"

typedef struct {
    const char *name;
    const char *operands, *summary;
    bool may_launch; /* if so, options after the program's name are the program's */
    bool takes_files;
} CommandRule;

extern const CommandRule command_rules[COMMAND_COUNT];

/* Returns the command that `word` names; COMMAND_ATTACH if it names none, or is NULL. */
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
    const char *heading; /* in --help, if this option begins a group; or NULL */
} OptionRule;

/* Ends with a rule whose name is NULL. */
extern const OptionRule option_rules[];

/* Whether `command` accepts the option. */
static inline bool option_suits(const OptionRule *rule, Command command)
{
    return rule->commands >> command & 1;
}

/* The formats that a command can write, as "text, json". The caller frees it. */
char *command_format_names(Command command);
