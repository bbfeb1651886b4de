/* All the places that a command's report goes to. */
#pragma once

#include "cli/options.h"

typedef struct Outputs Outputs;

/* Opens each -o file, or else takes `fallback`. Returns NULL, with an error, if one is unwritable.
 */
Outputs *outputs_open(const Options *options, FILE *fallback, GError **error);

/* Removes any file that was created but never written. */
void outputs_free(Outputs *outputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, outputs_free)

/* Sets `sink` to a recording that can be written as sampling goes. False if there is none. */
bool outputs_stream(Outputs *outputs, RecordingSink *sink);

/* Whether one of them is binary and goes to a standard stream, which nothing else may then share.
 */
bool outputs_pipe_binary(const Outputs *outputs);

/* Shows the newest snapshot at once, in each output whose format can. `data` is the Outputs. */
void outputs_write_latest(const Profile *profile, void *data);

/*
 * These write to every output, even after one fails, and print their own errors. The first cuts
 * `profile` to the time that the options ask for.
 */
bool outputs_write(Outputs *outputs, Profile *profile);
bool outputs_write_difference(Outputs *outputs, const Difference *difference);
