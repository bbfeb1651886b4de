/* A CommandReader follows the command line of each live process from snapshot to snapshot. */
#pragma once

#include "process/target.h"
#include "profile/profile.h"
#include "symbols/symbol_options.h"

typedef struct CommandReader CommandReader;

/* All three arguments must outlive the result. */
CommandReader *command_reader_new(Profile *profile, const Target *target,
                                  const SymbolOptions *options);
void command_reader_free(CommandReader *reader);

/*
 * Reads again the command line of each process that has run. Call it as soon as the threads are
 * released, and never in a pause: like any read of a process's memory, it may wait for the disk.
 */
void command_reader_update(CommandReader *reader);

/* The process's command line as last read; NULL if unknown. */
const CommandLine *command_reader_current(const CommandReader *reader, const Process *process);
/* The start of the first one that was read since its name last changed; NULL if unknown. */
const char *command_reader_first(const CommandReader *reader, const Process *process);
