#include "cli/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/terminal.h"

typedef struct {
    const char *path; /* NULL for a standard stream */
    const Format *format;
    FILE *file;
    bool is_unused_new_file;
} Output;

struct Outputs {
    GArray *list;
};

static void set_write_error(GError **error, const char *name, int code)
{
    const char *remedy = "Give another file with -o.";
    if (code == ENOENT)
        remedy = "Create its directory, or give another file with -o.";
    else if (code == ENOSPC || code == EDQUOT)
        remedy = "Free some space, or give a file on another disk with -o.";
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot write to %s: %s\n%s",
                name, g_strerror(code), remedy);
}

/* Returns a descriptor, or -1. A standard stream gets a copy, so that even stderr is buffered. */
static int open_descriptor(Output *output, FILE *stream)
{
    if (!output->path)
        return fcntl(fileno(stream), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int fd = open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    output->is_unused_new_file = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(output->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666);
    return fd;
}

static const char *name_of(const Output *output)
{
    return output->path ? output->path : "the standard stream";
}

static bool add_output(Outputs *outputs, const Options *options, const char *path, FILE *stream,
                       GError **error)
{
    Output output = {.path = path, .format = options->format};
    if (!output.format)
        output.format = path ? format_for_path(path) : &text_format;
    int fd = open_descriptor(&output, stream);
    output.file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!output.file) {
        set_write_error(error, name_of(&output), errno);
        if (fd >= 0)
            close(fd);
        return false;
    }
    g_array_append_val(outputs->list, output);
    return true;
}

static void output_clear(void *data)
{
    Output *output = data;
    if (output->file)
        fclose(output->file);
    if (output->is_unused_new_file)
        unlink(output->path);
}

Outputs *outputs_open(const Options *options, FILE *fallback, GError **error)
{
    g_autoptr(Outputs) outputs = g_new(Outputs, 1);
    outputs->list = g_array_new(false, false, sizeof(Output));
    g_array_set_clear_func(outputs->list, output_clear);
    if (options->outputs->len == 0 && !add_output(outputs, options, NULL, fallback, error))
        return NULL;
    for (unsigned i = 0; i < options->outputs->len; i++) {
        const char *path = options->outputs->pdata[i];
        if (!add_output(outputs, options, g_str_equal(path, "-") ? NULL : path, stdout, error))
            return NULL;
    }
    return g_steal_pointer(&outputs);
}

void outputs_free(Outputs *outputs)
{
    g_array_unref(outputs->list);
    g_free(outputs);
}

/* Returns 0 or an errno. */
static int write_output(Output *output, const Report *report)
{
    struct stat info;
    int fd = fileno(output->file);
    if (output->path && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && ftruncate(fd, 0) < 0)
        return errno;
    output->is_unused_new_file = false;
    output->format->write(report, style_for(output->file), output->file);
    int code = ferror(output->file) ? errno : 0;
    if (fclose(g_steal_pointer(&output->file)) != 0)
        code = errno;
    /* A reader that has seen enough, such as head, is no failure. */
    return code == EPIPE ? 0 : code;
}

bool outputs_write(Outputs *outputs, const Profile *profile, ReportOptions options)
{
    g_autoptr(Report) report = report_new(profile, options);
    bool all_written = true;
    for (unsigned i = 0; i < outputs->list->len; i++) {
        Output *output = &g_array_index(outputs->list, Output, i);
        int code = write_output(output, report);
        if (code == 0)
            continue;
        g_autoptr(GError) error = NULL;
        set_write_error(&error, name_of(output), code);
        print_error(error);
        all_written = false;
    }
    return all_written;
}
