/* One place that a report goes to. It is opened early, but not emptied until there is a report. */
#pragma once

#include "output/format.h"
#include "output/gzip.h"

typedef struct {
    const char *path; /* NULL for a standard stream */
    const Format *format;
    FILE *file;
    bool is_unused_new_file, has_begun;
    bool is_streamed; /* it is written as sampling goes */
    Gzip *gzip;
    int error_code;
} OutputFile;

/* Set its path and format first. `stream` is for when it has no path. Clear it either way. */
bool output_file_open(OutputFile *output, FILE *stream, GError **error);
/* Removes the file if it was made and never written. */
void output_file_clear(OutputFile *output);

/* Whether it is the regular file at `path`. */
bool output_file_is(const OutputFile *output, const char *path);

/* Empties it, the first time. False if it cannot be written. */
bool output_file_begin(OutputFile *output);
/* Closes it. Returns false, with an error, if any write has failed. */
bool output_file_end(OutputFile *output, GError **error);

/* As a RecordingSink writes. */
bool output_file_record(const char *text, size_t size, bool flush, void *output);
