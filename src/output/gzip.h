/* Compressing into a stream. A write error is left in the stream's error flag. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct Gzip Gzip;

Gzip *gzip_new(FILE *file);
/* Ends the compressed data, and leaves the stream open. */
void gzip_finish(Gzip *gzip);

/* With `flush`, all so far can be read back whatever happens next. As a RecordingSink writes. */
bool gzip_write(const char *bytes, size_t size, bool flush, void *gzip);
