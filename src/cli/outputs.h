/* Where reports go. Files are opened before sampling, but not emptied until there is a report. */
#pragma once

#include "cli/options.h"

typedef struct Outputs Outputs;

/* Opens each -o file, or else takes `fallback`. Returns NULL, with an error, if one is unwritable.
 */
Outputs *outputs_open(const Options *options, FILE *fallback, GError **error);

/* Removes any file that was created but never written. */
void outputs_free(Outputs *outputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, outputs_free)

/* Writes the report of `profile` to every output, even after one fails. Prints its own errors. */
bool outputs_write(Outputs *outputs, const Profile *profile, ReportOptions options);
