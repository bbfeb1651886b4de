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
    else if (code == EFBIG)
        remedy = "Raise the limit on the size of files (ulimit -f), or ask for less.";
    const char *state = "";
    if (output->is_draft && output->draft.old_fd >= 0)
        state = "The file is as it was. ";
    else if (output->is_streamed && !output->is_draft)
        state = "What was recorded until then can still be read. ";
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot write to %s: %s\n%s%s",
                output->path ? output->path : "the standard stream", g_strerror(code), state,
                remedy);
    return false;
}

/* Returns a descriptor, or -1. A standard stream is duplicated, so that even stderr is buffered. */
static int open_descriptor(OutputFile *output, FILE *stream)
{
    if (!output->path)
        return fcntl(fileno(stream), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    /* A recording has the target's paths, source lines and perhaps arguments. */
    bool is_private = output->format == &recording_format;
    struct stat info;
    bool is_new = stat(output->path, &info) != 0;
    /* Only with O_CREAT does the kernel refuse a file that another user has laid out in /tmp. */
    int fd =
        open(output->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, is_private ? 0600 : 0666);
    if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
        return fd;
    output->is_draft = true;
    return draft_open(&output->draft, output->path, fd, is_new && info.st_size == 0, is_private);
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
    if (output->is_draft)
        draft_clear(&output->draft);
}

bool output_file_is(const OutputFile *output, const char *path)
{
    struct stat own, other;
    return output->is_draft && fstat(output->draft.old_fd, &own) == 0 && stat(path, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

bool output_file_begin(OutputFile *output)
{
    output->has_begun = true;
    return !output->error_code;
}

static void install(OutputFile *output)
{
    int code = draft_install(&output->draft, fileno(output->file));
    output->is_draft = code != 0;
    output->error_code = output->error_code ? output->error_code : code;
}

void output_file_flush(OutputFile *output)
{
    if ((fflush(output->file) != 0 || ferror(output->file)) && !output->error_code)
        output->error_code = errno ? errno : EIO;
    if (output->is_draft && output->has_begun && !output->error_code)
        install(output);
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
    if (flush)
        output_file_flush(output);
    /* The start of a recording is better than no file, but not than a whole earlier one. */
    if (output->error_code && output->is_draft && output->draft.name && output->draft.old_fd < 0)
        install(output);
    return !output->error_code;
}

bool output_file_end(OutputFile *output, GError **error)
{
    g_clear_pointer(&output->gzip, gzip_finish);
    output_file_flush(output);
    int code = output->error_code;
    if (fclose(g_steal_pointer(&output->file)) != 0 && !code)
        code = errno;
    /* EPIPE only means that a reader such as head(1) has seen enough. */
    return !code || code == EPIPE || fail(output, code, error);
}
