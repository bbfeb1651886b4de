#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(const OutputFile *output, int code, GError **error)
{
    const char *remedy = "Give another file with -o.";
    if (code == ENOENT)
        remedy = "Create its directory, or give another file with -o.";
    else if (code == ENOSPC || code == EDQUOT)
        remedy = "Free some space, or give a file on another disk with -o.";
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot write to %s: %s\n%s%s",
                output->path ? output->path : "the standard stream", g_strerror(code),
                output->is_streamed ? "What was recorded until then can still be read. " : "",
                remedy);
    return false;
}

/* A recording has the target's paths, source lines and perhaps its arguments. */
static mode_t mode_for(const OutputFile *output)
{
    return output->format == &recording_format ? 0600 : 0666;
}

/* Returns a descriptor, or -1. A standard stream gets a copy, so that even stderr is buffered. */
static int open_descriptor(OutputFile *output, FILE *stream)
{
    if (!output->path)
        return fcntl(fileno(stream), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int fd = open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_for(output));
    output->is_unused_new_file = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(output->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, mode_for(output));
    return fd;
}

bool output_file_open(OutputFile *output, FILE *stream, GError **error)
{
    int fd = open_descriptor(output, stream);
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!output->file) {
        fail(output, errno, error);
        if (fd >= 0)
            close(fd);
        return false;
    }
    if (!output->format->is_binary || !isatty(fd))
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                "the %s format is not for a terminal\nGive a file with -o, or pipe it.",
                output->format->name);
    return false;
}

void output_file_clear(OutputFile *output)
{
    g_clear_pointer(&output->gzip, gzip_finish);
    g_clear_pointer(&output->file, fclose);
    if (output->is_unused_new_file)
        unlink(output->path);
}

bool output_file_is(const OutputFile *output, const char *path)
{
    struct stat own, other;
    return fstat(fileno(output->file), &own) == 0 && S_ISREG(own.st_mode) &&
           stat(path, &other) == 0 && own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

bool output_file_begin(OutputFile *output)
{
    struct stat info;
    int fd = fileno(output->file);
    if (!output->has_begun && output->path && fstat(fd, &info) == 0 && S_ISREG(info.st_mode)) {
        if (output->format == &recording_format)
            fchmod(fd, mode_for(output));
        if (ftruncate(fd, 0) < 0)
            output->error_code = errno;
    }
    output->has_begun = true;
    output->is_unused_new_file = false;
    return !output->error_code;
}

bool output_file_record(const char *text, size_t size, bool flush, void *data)
{
    OutputFile *output = data;
    if (!output_file_begin(output))
        return false;
    if (!output->gzip)
        output->gzip = gzip_new(output->file);
    if (!gzip_write(text, size, flush, output->gzip))
        output->error_code = errno;
    return !output->error_code;
}

bool output_file_end(OutputFile *output, GError **error)
{
    g_clear_pointer(&output->gzip, gzip_finish);
    int code = output->error_code ? output->error_code : ferror(output->file) ? errno : 0;
    if (fclose(g_steal_pointer(&output->file)) != 0 && !code)
        code = errno;
    /* A reader that has seen enough, such as head, is no failure. */
    return !code || code == EPIPE || fail(output, code, error);
}
