/* The callers and callees of one function. */
#include <string.h>

#include "analysis/view_rows.h"

/* "visit" and "Tree::visit" both name "app::Tree::visit<int>(Node*)". */
static bool is_named(const Frame *frame, const char *wanted)
{
    const char *name = frame->function->name;
    for (const char *at = name; *wanted && (at = strstr(at, wanted)); at++) {
        bool is_scope =
            at == name || (strchr(":. ", at[-1]) && !memchr(name, '(', (size_t)(at - name)));
        const char *after = at + strlen(wanted);
        if (is_scope && (!*after || *after == '(' || (*after == '<' && !strstr(after, ">::"))))
            return true;
    }
    return false;
}

/* The sample's filtered frames if `wanted` is among them; otherwise all its frames. */
static GPtrArray *frames_to_search(const Report *report, const Sample *sample, const char *wanted)
{
    g_autoptr(GPtrArray) frames = report_frames(report, sample);
    for (unsigned i = 0; i < frames->len; i++)
        if (is_named(frames->pdata[i], wanted))
            return g_steal_pointer(&frames);
    return sample_frames(sample, report->options.with_kernel);
}

static void count_caller(View *view, const Tally *tally, const Frame *caller, bool is_self)
{
    ViewRow *row = view_row(view, line_key(caller));
    if (!row->label) {
        row->label = g_strdup(caller ? caller->function->name : "(none: the stack starts here)");
        row->place = caller ? frame_place(caller) : NULL;
    }
    row_count(row, tally, is_self);
}

static void count_callee(View *view, const Tally *tally, const Frame *frame, const Frame *callee,
                         bool is_self)
{
    g_autofree char *line = line_key(callee ? frame : NULL);
    ViewRow *row = view_row(
        view, g_strdup_printf("%s %p", line, callee ? (const void *)callee->function : NULL));
    if (!row->label) {
        row->label = g_strdup(callee ? callee->function->name : "(its own code)");
        g_autofree char *place = callee && frame->line ? frame_place(frame) : NULL;
        row->place = place ? g_strconcat("from ", place, NULL) : NULL;
    }
    row_count(row, tally, is_self);
}

static void count_callers_and_callees(const Report *report, View *callers, View *callees,
                                      const Tally *tally, const char *wanted)
{
    g_autoptr(GPtrArray) frames = frames_to_search(report, tally->sample, wanted);
    for (unsigned i = 0; i < frames->len; i++) {
        if (!is_named(frames->pdata[i], wanted))
            continue;
        count_caller(callers, tally, i + 1 < frames->len ? frames->pdata[i + 1] : NULL, i == 0);
        count_callee(callees, tally, frames->pdata[i], i > 0 ? frames->pdata[i - 1] : NULL, i <= 1);
    }
}

void view_callers_and_callees(const Report *report, GPtrArray *views)
{
    const char *wanted = report->options.callers_of;
    View *callers =
        view_new("callers", "Caller", g_strdup_printf("Callers of %s, down to 1%%", wanted));
    View *callees =
        view_new("callees", "Callee", g_strdup_printf("Called by %s, down to 1%%", wanted));
    for (unsigned i = 0; i < report->tallies->len; i++)
        count_callers_and_callees(report, callers, callees,
                                  &g_array_index(report->tallies, Tally, i), wanted);
    g_ptr_array_add(views, callers);
    if (callers->rows->len == 0) {
        g_free(callers->title);
        callers->title =
            g_strdup_printf("No sample has a function called %s. Give a name from the "
                            "call summary, and add --all-threads for an idle thread's.",
                            wanted);
        view_free(callees);
        return;
    }
    g_ptr_array_add(views, callees);
    view_finish(callers, min_row_weight(report));
    view_finish(callees, min_row_weight(report));
}
