/* A file or stream for a report. It is opened early, but a file is not replaced before a flush. */
#pragma once

#include "cli/draft.h"
#include "output/format.h"
#include "output/gzip.h"

typedef struct {
    const char *path; /* NULL for a standard stream */
    const Format *format;
    FILE *file;
    Draft draft;
    bool is_draft; /* what is written to `file` is not at `path` yet */
    bool has_begun;
    bool is_streamed; /* it is written as sampling goes */
    Gzip *gzip;
    int error_code;
} OutputFile;

/* Set `path` and `format` first. `stream` is used if `path` is NULL. Clear `output` either way. */
bool output_file_open(OutputFile *output, FILE *stream, GError **error);
/* Closes the file, and drops whatever has not been flushed to its path. */
void output_file_clear(OutputFile *output);

/* Whether the output is the regular file at `path`. */
bool output_file_is(const OutputFile *output, const char *path);

/* Call it before writing. False if an earlier write has failed. */
bool output_file_begin(OutputFile *output);
/* Puts what has been written at the path, unless a write has failed. More may follow. */
void output_file_flush(OutputFile *output);
/* Flushes and closes the file. Returns false, with an error, if any write has failed. */
bool output_file_end(OutputFile *output, GError **error);

/* The write function of a RecordingSink: compresses `text` into the OutputFile `output`. */
bool output_file_record(const char *text, size_t size, bool flush, void *output);
