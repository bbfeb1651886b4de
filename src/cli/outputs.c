#include "cli/outputs.h"

#include "analysis/headline.h"
#include "analysis/text.h"
#include "cli/output_file.h"
#include "cli/terminal.h"
#include "cli/values.h"

struct Outputs {
    const Options *options;
    GArray *list;                /* OutputFile */
    const Format *stderr_format; /* NULL if no output goes to standard error */
    bool is_written;
};

static OutputFile *output_at(const Outputs *outputs, unsigned index)
{
    return &g_array_index(outputs->list, OutputFile, index);
}

static const Format *choose_format(const Options *options, const char *path)
{
    const Format *format = options->format ? options->format : path ? format_for_path(path) : NULL;
    bool saves = options->command == COMMAND_RECORD || (options->command == COMMAND_HEAP && path);
    return format ? format : saves ? &recording_format : &text_format;
}

static bool is_input(const Options *options, const OutputFile *output)
{
    for (char **path = options->files; path && *path; path++)
        if (output_file_is(output, *path))
            return true;
    return (options->core.path && output_file_is(output, options->core.path)) ||
           (options->core.program && output_file_is(output, options->core.program));
}

static bool add_output(Outputs *outputs, const char *path, FILE *stream, GError **error)
{
    const Options *options = outputs->options;
    g_array_append_vals(outputs->list,
                        &(OutputFile){.path = path, .format = choose_format(options, path)}, 1);
    OutputFile *output = output_at(outputs, outputs->list->len - 1);
    if (!path && stream == stderr)
        outputs->stderr_format = output->format;
    if (options->command == COMMAND_DIFF && !output->format->write_difference)
        return usage_error(error, "a difference has no %s format\nAsk for text or json.",
                           output->format->name);
    if (!output_file_open(output, stream, error))
        return false;
    if (!path || !is_input(options, output))
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                "%s is an input too, and would be lost\nGive another file with -o.", path);
    return false;
}

Outputs *outputs_open(const Options *options, FILE *fallback, GError **error)
{
    g_autoptr(Outputs) outputs = g_new(Outputs, 1);
    *outputs = (Outputs){.options = options, .list = g_array_new(false, false, sizeof(OutputFile))};
    g_array_set_clear_func(outputs->list, (GDestroyNotify)output_file_clear);
    bool records =
        options->command == COMMAND_RECORD && choose_format(options, NULL) == &recording_format;
    if (options->outputs->len == 0 &&
        !add_output(outputs, records ? DEFAULT_RECORDING : NULL, fallback, error))
        return NULL;
    for (unsigned i = 0; i < options->outputs->len; i++) {
        const char *path = options->outputs->pdata[i];
        if (!add_output(outputs, g_str_equal(path, "-") ? NULL : path, stdout, error))
            return NULL;
    }
    return g_steal_pointer(&outputs);
}

void outputs_free(Outputs *outputs)
{
    g_array_unref(outputs->list);
    g_free(outputs);
}

/* With `plan.keep` or alloc, the snapshots and their weights are known only at the end. */
bool outputs_stream(Outputs *outputs, RecordingSink *sink)
{
    if (outputs->options->plan.keep || outputs->options->command == COMMAND_ALLOC)
        return false;
    for (unsigned i = 0; i < outputs->list->len; i++) {
        OutputFile *output = output_at(outputs, i);
        if (output->format == &recording_format) {
            output->is_streamed = true;
            *sink = (RecordingSink){output_file_record, output};
            return true;
        }
    }
    return false;
}

bool outputs_pipe_binary(const Outputs *outputs)
{
    for (unsigned i = 0; i < outputs->list->len; i++)
        if (!output_at(outputs, i)->path && output_at(outputs, i)->format->is_binary)
            return true;
    return false;
}

void outputs_write_latest(const Profile *profile, void *data)
{
    Outputs *outputs = data;
    g_autoptr(Report) report = report_new(profile, outputs->options->report);
    for (unsigned i = 0; i < outputs->list->len; i++) {
        OutputFile *output = output_at(outputs, i);
        if (!output->format->write_latest || !output_file_begin(output))
            continue;
        output->format->write_latest(report, style_for(output->file), output->file);
        output_file_flush(output);
    }
}

static bool close_output(OutputFile *output)
{
    g_autoptr(GError) error = NULL;
    if (!output_file_end(output, &error))
        print_error(error);
    return !error;
}

static void write_report(OutputFile *output, const Report *report)
{
    Report own = *report;
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(unsigned));
    if (output->has_begun) /* outputs_write_latest has shown the snapshots already */
        own.shown = none;
    if (output_file_begin(output))
        output->format->write(&own, style_for(output->file), output->file);
}

static void print_recording_summary(const OutputFile *output, Command command, const Report *report)
{
    unsigned count = report->profile->snapshots->len;
    g_autofree char *path = printable(output->path);
    g_autofree char *headline = report_headline(report);
    g_autofree char *summary = printable(headline);
    if (count == 0)
        fprintf(stderr, "No snapshot was taken, so %s was left as it was.\n", path);
    else if (command == COMMAND_HEAP)
        fprintf(stderr,
                "%1$s\nSaved. To read it: stackshot report %2$s. To see what grows: stackshot diff "
                "%2$s LATER\n",
                summary, path);
    else if (command == COMMAND_RECORD)
        fprintf(stderr, "Recorded %u snapshot%s. To read them: stackshot report %s\n", count,
                plural(count), path);
}

static bool write_all(Outputs *outputs, const Report *report)
{
    outputs->is_written = true;
    bool all_written = true;
    for (unsigned i = 0; i < outputs->list->len; i++) {
        OutputFile *output = output_at(outputs, i);
        const Profile *profile = report->profile;
        bool is_recording = output->format == &recording_format;
        if (!output->is_streamed && (!is_recording || profile->snapshots->len > 0))
            write_report(output, report);
        bool is_written = close_output(output);
        if (is_written && is_recording && output->path)
            print_recording_summary(output, outputs->options->command, report);
        if (is_written && is_recording && filter_is_set(&outputs->options->report.filter))
            fputs("A recording keeps the samples that filters leave out: give those to `stackshot "
                  "report`.\n",
                  stderr);
        all_written &= is_written;
    }
    return all_written;
}

bool outputs_write(Outputs *outputs, Profile *profile)
{
    filter_apply_time_window(&outputs->options->report.filter, profile);
    g_autoptr(Report) report = report_new(profile, outputs->options->report);
    return write_all(outputs, report);
}

static bool has_standard_stream(const Outputs *outputs)
{
    for (unsigned i = 0; i < outputs->list->len; i++)
        if (!output_at(outputs, i)->path && !output_at(outputs, i)->is_streamed)
            return true;
    return false;
}

void outputs_write_last(Outputs *outputs, const Profile *profile)
{
    g_autoptr(Report) report = report_new(profile, outputs->options->report);
    bool is_shown = !outputs->is_written && has_standard_stream(outputs);
    if (!outputs->is_written)
        write_all(outputs, report);
    const Format *format = outputs->stderr_format ? outputs->stderr_format : &text_format;
    if (!is_shown && !format->is_binary)
        format->write(report, style_for(stderr), stderr);
}

void outputs_tell(const Outputs *outputs, const char *format, ...)
{
    if (outputs->stderr_format && outputs->stderr_format != &text_format)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = printable(message);
    fprintf(stderr, "stackshot: %s\n", text);
}

bool outputs_write_difference(Outputs *outputs, const Difference *difference)
{
    bool all_written = true;
    for (unsigned i = 0; i < outputs->list->len; i++) {
        OutputFile *output = output_at(outputs, i);
        if (output_file_begin(output))
            output->format->write_difference(difference, style_for(output->file), output->file);
        all_written &= close_output(output);
    }
    return all_written;
}
