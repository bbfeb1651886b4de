/* The set of files and streams that a command's report goes to. */
#pragma once

#include "cli/options.h"

typedef struct Outputs Outputs;

/* Opens each -o file, or else `fallback`. Returns NULL, with an error, if one is unwritable. */
Outputs *outputs_open(const Options *options, FILE *fallback, GError **error);

/* A file that was never written stays as it was. */
void outputs_free(Outputs *outputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, outputs_free)

/* Sets `sink` to a recording that can be written as sampling goes. False if there is none. */
bool outputs_stream(Outputs *outputs, RecordingSink *sink);

/* Whether a binary format goes to a standard stream, which nothing else may then write to. */
bool outputs_pipe_binary(const Outputs *outputs);

/* Writes the newest snapshot now, to each output whose format can. `data` is the Outputs. */
void outputs_write_latest(const Profile *profile, void *data);

/*
 * These write to every output, even after one fails, and print their own errors. They return
 * whether all were written. outputs_write first cuts `profile` to --from and --to.
 */
bool outputs_write(Outputs *outputs, Profile *profile);
bool outputs_write_difference(Outputs *outputs, const Difference *difference);

/*
 * Writes a profile that the user must see, whatever --from and --to say: to the outputs unless they
 * are written already, and to standard error unless that has put it on a standard stream.
 */
void outputs_write_last(Outputs *outputs, const Profile *profile);

/* Prints a line on standard error, unless a format for programs to read goes there. */
void outputs_tell(const Outputs *outputs, const char *format, ...) G_GNUC_PRINTF(2, 3);
