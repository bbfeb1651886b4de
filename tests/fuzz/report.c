/* Everything that a damaged profile reaches once it has loaded. */
#include "fuzz/fuzz.h"
#include "output/format.h"
#include "profile/load.h"

/* The options follow from the input's size, so that an input stays a file that stackshot reads. */
static ReportOptions choose_options(size_t size)
{
    static const ReportOptions choices[] = {
        {.show = 3},
        {.show = 3, .all_threads = true},
        {.by = BY_FUNCTION},
        {.by = BY_LINE, .filter = {.state = ONLY_RUNNING}},
        {.by = BY_THREAD, .filter = {.state = ONLY_WAITING}},
        {.by = BY_MODULE},
        {.tree = true},
        {.callers_of = "main"},
        {.show = 3, .filter = {.from_ns = 1000000, .to_ns = 50000000}},
    };
    return choices[size % G_N_ELEMENTS(choices)];
}

static void write_formats(const Report *report, const Difference *difference, Style style)
{
    FILE *sink = fopen("/dev/null", "we");
    g_autofree char *list = format_list_names(false);
    g_auto(GStrv) names = g_strsplit(list, ", ", -1);
    for (char **name = names; *name; name++) {
        const Format *format = format_named(*name);
        if (!difference)
            format->write(report, style, sink);
        else if (format->write_difference)
            format->write_difference(difference, style, sink);
    }
    fclose(sink);
}

/* Merges two copies of the file, and compares that with the report on one copy. */
static void merge_and_compare(const char *path, const Report *single, Style style)
{
    g_autoptr(Profile) merged = profile_new();
    for (int copy = 0; copy < 2; copy++)
        if (!profile_load(merged, path, NULL))
            return;
    g_autoptr(Report) report = report_new(merged, single->options);
    write_formats(report, NULL, style);
    if (!difference_is_possible(single->profile, merged))
        return;
    g_autoptr(Difference) difference = difference_new(single, report);
    write_formats(NULL, difference, style);
}

void fuzz_report(Bytes input)
{
    const char *path = fuzz_file(input);
    g_autoptr(Profile) profile = profile_new();
    if (!profile_load(profile, path, NULL))
        return;
    ReportOptions options = choose_options(input.size);
    Style style = {.width = input.size % 2 ? 60 : 100, .colour = input.size % 5 == 0};
    filter_apply_time_window(&options.filter, profile);
    g_autoptr(Report) report = report_new(profile, options);
    write_formats(report, NULL, style);
    if (input.size % 7 == 0)
        merge_and_compare(path, report, style);
}
