#include "output/gzip.h"

#include <glib.h>
#include <zlib.h>

enum {
    WINDOW_WITH_HEADER = 15 + 16,
    MEMORY_LEVEL = 8,
};

struct Gzip {
    FILE *file;
    z_stream stream;
};

Gzip *gzip_new(FILE *file)
{
    Gzip *gzip = g_new0(Gzip, 1);
    gzip->file = file;
    deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_WITH_HEADER, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    return gzip;
}

static void drain(Gzip *gzip, int mode)
{
    unsigned char buffer[16384];
    do {
        gzip->stream.next_out = buffer;
        gzip->stream.avail_out = sizeof buffer;
        deflate(&gzip->stream, mode);
        if (!ferror(gzip->file)) /* what follows a hole would spoil the part before it */
            fwrite(buffer, 1, sizeof buffer - gzip->stream.avail_out, gzip->file);
    } while (gzip->stream.avail_out == 0);
    gzip->stream.next_out = NULL;
}

bool gzip_write(const char *bytes, size_t size, bool flush, void *data)
{
    Gzip *gzip = data;
    gzip->stream.next_in = (unsigned char *)bytes;
    gzip->stream.avail_in = (unsigned)size;
    drain(gzip, flush ? Z_SYNC_FLUSH : Z_NO_FLUSH);
    if (flush)
        fflush(gzip->file);
    return !ferror(gzip->file);
}

void gzip_finish(Gzip *gzip)
{
    drain(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    g_free(gzip);
}
