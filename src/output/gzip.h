/* A Gzip compresses data into a FILE. A write error is left in the FILE's error flag. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct Gzip Gzip;

Gzip *gzip_new(FILE *file);
/* Ends the compressed data and frees `gzip`, but leaves the FILE open. */
void gzip_finish(Gzip *gzip);

/*
 * Compresses `bytes`, and returns false if writing has failed; it fits a RecordingSink's `write`.
 * With `flush` (Z_SYNC_FLUSH), all data so far can be read back even if the file is never finished.
 */
bool gzip_write(const char *bytes, size_t size, bool flush, void *gzip);
