/* Compressing into a stream. A write error is left in the stream's error flag. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct Gzip Gzip;

Gzip *gzip_new(FILE *file);
/* Ends the compressed data and frees `gzip`, but leaves the stream open. */
void gzip_finish(Gzip *gzip);

/*
 * A RecordingSink's `write`, so false if writing has failed. With `flush`, all so far can be read
 * back whatever happens next.
 */
bool gzip_write(const char *bytes, size_t size, bool flush, void *gzip);
