/* A FoldedReader reads untrusted "outer;inner COUNT" lines, as flame graph tools write them. */
#pragma once

#include "profile/profile.h"

/* Stands in for the outermost frame of a stack that was not unwound to its root. */
#define FOLDED_INCOMPLETE "[incomplete]"

typedef struct FoldedReader FoldedReader;

/* Each line becomes a snapshot of `profile`. */
FoldedReader *folded_reader_new(Profile *profile);
void folded_reader_free(FoldedReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FoldedReader, folded_reader_free)

/*
 * Reads line `number`, and may overwrite it. Returns NULL, or a new error message to print after
 * the file's name.
 */
char *folded_reader_line(FoldedReader *reader, char *line, unsigned number);
/* Adds the lines to the profile, after the last. Returns NULL or an error, as above. */
char *folded_reader_finish(FoldedReader *reader);
