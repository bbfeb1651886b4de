#include "output/gzip.h"

#include <glib.h>
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 15 + 16, /* for deflateInit2, where adding 16 asks for a gzip header */
    MEMORY_LEVEL = 8,
};

struct Gzip {
    FILE *file;
    z_stream stream;
};

/* zlib's own allocator fails quietly, and the stream would then be empty. */
static void *allocate(void *data G_GNUC_UNUSED, unsigned count, unsigned size)
{
    return g_malloc_n(count, size);
}

static void release(void *data G_GNUC_UNUSED, void *memory)
{
    g_free(memory);
}

Gzip *gzip_new(FILE *file)
{
    Gzip *gzip = g_new0(Gzip, 1);
    gzip->file = file;
    gzip->stream.zalloc = allocate;
    gzip->stream.zfree = release;
    deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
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
        if (!ferror(gzip->file)) /* data after a failed write would corrupt the readable part */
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
