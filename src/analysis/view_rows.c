#include "analysis/view_rows.h"

#include "analysis/frame_filter.h"
#include "analysis/text.h"

#define MIN_ROW_SHARE 0.01

enum {
    MAX_PLACE_WIDTH = 32,
};

static void row_free(void *data)
{
    ViewRow *row = data;
    g_free(row->label);
    g_free(row->place);
    g_free(row);
}

View *view_new(const char *name, const char *subject, char *title)
{
    View *view = g_new(View, 1);
    *view = (View){.name = name,
                   .subject = subject,
                   .title = title,
                   .rows = g_ptr_array_new_with_free_func(row_free),
                   .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return view;
}

void view_free(View *view)
{
    g_free(view->title);
    g_ptr_array_unref(view->rows);
    g_hash_table_unref(view->by_key);
    g_free(view);
}

ViewRow *view_row(View *view, char *key)
{
    ViewRow *row = g_hash_table_lookup(view->by_key, key);
    if (!row) {
        row = g_new0(ViewRow, 1);
        g_ptr_array_add(view->rows, row);
    }
    g_hash_table_insert(view->by_key, key, row);
    return row;
}

void row_count(ViewRow *row, const Tally *tally, bool is_self)
{
    if (is_self)
        amount_add(&row->self, tally->amount);
    if (row->last_counted == tally)
        return;
    row->last_counted = tally;
    amount_add(&row->total, tally->amount);
    if (tally->sample->state == THREAD_RUNNING)
        amount_add(&row->running, tally->amount);
}

static int by_total(const void *left, const void *right)
{
    const ViewRow *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->total.weight != b->total.weight)
        return a->total.weight > b->total.weight ? -1 : 1;
    return (a->running.weight < b->running.weight) - (a->running.weight > b->running.weight);
}

void view_finish(View *view, int64_t min_weight)
{
    view->is_complete = min_weight == 0;
    g_hash_table_remove_all(view->by_key);
    g_ptr_array_sort(view->rows, by_total);
    unsigned kept = 0;
    while (kept < view->rows->len &&
           ((ViewRow *)view->rows->pdata[kept])->total.weight >= min_weight)
        kept++;
    g_ptr_array_set_size(view->rows, (int)kept);
}

int64_t min_row_weight(const Report *report)
{
    return (int64_t)(MIN_ROW_SHARE * (double)report_amount(report).weight);
}

char *frame_place(const Frame *frame)
{
    if (frame->file && !frame_is_runtime(frame))
        return fit_source_place(frame->file, frame->line, MAX_PLACE_WIDTH);
    return g_strdup(frame->function->has_symbol ? function_module_name(frame->function) : NULL);
}
