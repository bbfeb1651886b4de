/* Reading "outer;inner COUNT" lines, as flame graph tools write them. They are not trusted. */
#pragma once

#include "profile/profile.h"

/* The outermost name of a stack that ends early. */
#define FOLDED_INCOMPLETE "[incomplete]"

typedef struct FoldedReader FoldedReader;

/* Each line becomes a snapshot of `profile`. */
FoldedReader *folded_reader_new(Profile *profile);
void folded_reader_free(FoldedReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FoldedReader, folded_reader_free)

/* Takes the next line, and may change it. Returns NULL, or new words to follow the file's name. */
char *folded_reader_line(FoldedReader *reader, char *line, unsigned number);
/* The same for what shows only at the end. */
char *folded_reader_finish(FoldedReader *reader);
