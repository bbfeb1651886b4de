#include "analysis/views.h"

#include "analysis/descriptions.h"
#include "analysis/process_groups.h"
#include "analysis/text.h"
#include "analysis/view_rows.h"

enum {
    MAX_VIA_WIDTH = 40,
};

static void label_line(ViewRow *row, Site site)
{
    const Function *function = site.frame->function;
    g_autofree char *place = frame_place(site.frame);
    g_autofree char *via = site.via ? fit_function_name(site.via, MAX_VIA_WIDTH) : NULL;
    row->label = function->has_symbol ? g_strdup(function->name)
                                      : describe_site((Site){.frame = site.frame});
    row->place = via ? g_strdup_printf("%s%svia %s", place ? place : "", place ? ", " : "", via)
                     : g_steal_pointer(&place);
}

/* A line gets one row for each function that it calls, so a row's "via" holds for all its time. */
static View *view_by_line(const Report *report)
{
    View *view =
        view_new("line", "Line", g_strdup("By line, with libraries charged to their callers"));
    for (unsigned t = 0; t < report->tallies->len; t++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, t);
        g_autoptr(GArray) sites = user_sites(report->attribution, tally->sample);
        for (unsigned i = 0; i < sites->len; i++) {
            Site site = g_array_index(sites, Site, i);
            g_autofree char *line = line_key(site.frame);
            ViewRow *row = view_row(view, g_strdup_printf("%s %p", line, (const void *)site.via));
            if (!row->label)
                label_line(row, site);
            row_count(row, tally, i == 0);
        }
    }
    view_finish(view, 0);
    return view;
}

static View *view_by_module(const Report *report)
{
    View *view = view_new("module", "Module", g_strdup("By module"));
    for (unsigned t = 0; t < report->tallies->len; t++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, t);
        g_autoptr(GPtrArray) frames = report_frames(report, tally->sample);
        for (unsigned i = 0; i < frames->len; i++) {
            const Function *function = ((const Frame *)frames->pdata[i])->function;
            ViewRow *row = view_row(view, g_strdup(function->module ? function->module : ""));
            if (!row->label && function->module) {
                row->label = g_strdup(function_module_name(function));
                row->place =
                    function->module[0] == '/' ? g_path_get_dirname(function->module) : NULL;
            } else if (!row->label) {
                row->label = g_strdup("(code in no file)");
            }
            row_count(row, tally, i == 0);
        }
    }
    view_finish(view, 0);
    return view;
}

static char *key_by_site(const Sample *sample, void *attribution)
{
    return line_key(blamed_site(attribution, sample).frame);
}

static View *view_by_thread(const Report *report)
{
    View *view = view_new("thread", "Thread, and where it was most", g_strdup("By thread"));
    for (unsigned t = 0; t < report->active->len; t++) {
        const Thread *thread = report->active->pdata[t];
        ViewRow *row = view_row(view, g_strdup_printf("%u", t));
        g_autoptr(SpanSet) spans = report_thread_spans(report, thread);
        g_autoptr(SpanSet) running = span_set_largest(spans, key_if_running, NULL);
        row->running = running->amount;
        row->total = row->self = spans->amount;
        g_autoptr(SpanSet) most_common = span_set_largest(spans, key_by_site, report->attribution);
        const Sample *sample = span_set_longest(most_common)->span.sample;
        row->label = describe_thread(thread, sample);
        row->place = describe_site((Site){.frame = blamed_site(report->attribution, sample).frame});
    }
    view_finish(view, 0);
    view->names_processes = true;
    return view;
}

static char *process_place(const Report *report, const ProcessGroup *group)
{
    if (group->counted->items->len == 0)
        return g_strdup("idle");
    g_autoptr(SpanSet) most_common =
        span_set_largest(group->counted, key_by_site, report->attribution);
    const Sample *sample = span_set_longest(most_common)->span.sample;
    return describe_site((Site){.frame = blamed_site(report->attribution, sample).frame});
}

static View *view_by_process(const Report *report)
{
    View *view = view_new("process", "Process, and where it was most", g_strdup("By process"));
    g_autoptr(GPtrArray) groups = report_process_groups(report);
    for (unsigned i = 0; i < groups->len; i++) {
        const ProcessGroup *group = groups->pdata[i];
        ViewRow *row = view_row(view, g_strdup_printf("%u", i));
        g_autoptr(SpanSet) running = span_set_largest(group->counted, key_if_running, NULL);
        row->running = running->amount;
        row->total = row->self = group->counted->amount;
        row->label = describe_process_group(group);
        row->place = process_place(report, group);
    }
    view_finish(view, 0);
    view->names_processes = true;
    return view;
}

GPtrArray *report_views(const Report *report)
{
    GPtrArray *views = g_ptr_array_new_with_free_func((GDestroyNotify)view_free);
    const ReportOptions *options = &report->options;
    if (options->by == BY_LINE)
        g_ptr_array_add(views, view_by_line(report));
    if (options->by == BY_THREAD)
        g_ptr_array_add(views, view_by_thread(report));
    if (options->by == BY_PROCESS)
        g_ptr_array_add(views, view_by_process(report));
    if (options->by == BY_MODULE)
        g_ptr_array_add(views, view_by_module(report));
    if (options->tree)
        g_ptr_array_add(views, view_tree(report));
    if (options->callers_of)
        view_callers_and_callees(report, views);
    return views;
}
