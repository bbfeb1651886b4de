#include "analysis/summary.h"

#include <string.h>

#include "analysis/frame_filter.h"

/* In a chain of callers with no self time and the same total, only the innermost get rows. */
enum {
    MAX_PASS_THROUGH_ROWS = 3,
};
#define MIN_ROW_SHARE 0.005

typedef struct {
    FunctionCost cost;
    const Tally *last_counted;
} Row;

static Row *row_for(Summary *summary, GHashTable *rows, const Frame *frame)
{
    Row *row = g_hash_table_lookup(rows, frame->function);
    if (!row) {
        row = g_new(Row, 1);
        *row = (Row){.cost = {.function = frame->function, .example = frame, .depth = G_MAXUINT}};
        g_hash_table_insert(rows, (void *)frame->function, row);
        g_ptr_array_add(summary->functions, row);
    }
    return row;
}

static GPtrArray *frames_to_count(const Sample *sample, SummaryFlags flags)
{
    if (!(flags & SUMMARY_FILTERED_FRAMES))
        return sample_frames(sample, flags & SUMMARY_KERNEL_FRAMES);
    return flags & SUMMARY_KERNEL_FRAMES ? filtered_frames_with_kernel(sample)
                                         : filtered_frames(sample);
}

static void add_tally(Summary *summary, GHashTable *rows, const Tally *tally, SummaryFlags flags)
{
    const Sample *sample = tally->sample;
    Amount running = sample->state == THREAD_RUNNING ? tally->amount : (Amount){0};
    amount_add(&summary->all, tally->amount);
    amount_add(&summary->running, running);
    g_autoptr(GPtrArray) frames = frames_to_count(sample, flags);
    for (unsigned i = 0; i < frames->len; i++) {
        Row *row = row_for(summary, rows, frames->pdata[i]);
        row->cost.depth = MIN(row->cost.depth, frames->len - 1 - i);
        if (i == 0)
            amount_add(&row->cost.self, tally->amount);
        if (row->last_counted == tally)
            continue;
        row->last_counted = tally;
        amount_add(&row->cost.total, tally->amount);
        amount_add(&row->cost.running, running);
    }
}

static int by_total(const void *left, const void *right)
{
    const FunctionCost *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->total.weight != b->total.weight)
        return a->total.weight > b->total.weight ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return strcmp(a->function->name, b->function->name);
}

static int by_self(const void *left, const void *right)
{
    const FunctionCost *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->self.weight < b->self.weight) - (a->self.weight > b->self.weight);
}

Summary *summary_new(const GArray *tallies, SummaryFlags flags)
{
    Summary *summary = g_new0(Summary, 1);
    summary->functions = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        if (!(flags & SUMMARY_RUNNING_ONLY) || sample_is_on_cpu(tally->sample))
            add_tally(summary, rows, tally, flags);
    }
    g_ptr_array_sort(summary->functions, by_total);
    return summary;
}

void summary_free(Summary *summary)
{
    g_ptr_array_unref(summary->functions);
    g_free(summary);
}

const FunctionCost *summary_find(const Summary *summary, const Function *function)
{
    for (unsigned i = 0; i < summary->functions->len; i++)
        if (((const FunctionCost *)summary->functions->pdata[i])->function == function)
            return summary->functions->pdata[i];
    return NULL;
}

GPtrArray *summary_rows_by_self(const Summary *summary)
{
    GPtrArray *rows = g_ptr_array_new();
    g_ptr_array_extend(rows, summary->functions, NULL, NULL);
    g_ptr_array_sort(rows, by_self);
    return rows;
}

/* Whether the function has almost no self time, and enough later rows have nearly its total. */
static bool is_pass_through(const Summary *summary, unsigned index)
{
    const GPtrArray *functions = summary->functions;
    const FunctionCost *cost = functions->pdata[index];
    unsigned below = index + (cost->function->has_symbol ? MAX_PASS_THROUGH_ROWS : 1);
    if (amount_share(cost->self, summary->all) >= MIN_ROW_SHARE || below >= functions->len)
        return false;
    const FunctionCost *later = functions->pdata[below];
    return amount_share(later->total, cost->total) > (cost->function->has_symbol ? 0.99 : 0.95);
}

static void add_once(GPtrArray *rows, FunctionCost *cost)
{
    if (!g_ptr_array_find(rows, cost, NULL))
        g_ptr_array_add(rows, cost);
}

GPtrArray *summary_pick_rows(const Summary *summary, unsigned max_rows)
{
    GPtrArray *rows = g_ptr_array_new();
    g_autoptr(GPtrArray) leaves = summary_rows_by_self(summary);
    for (unsigned i = 0; i < MIN(leaves->len, max_rows / 2); i++) {
        FunctionCost *cost = leaves->pdata[i];
        if (amount_share(cost->self, summary->all) >= MIN_ROW_SHARE)
            add_once(rows, cost);
    }
    bool all_fit = summary->functions->len <= max_rows;
    for (unsigned i = 0; i < summary->functions->len && rows->len < max_rows; i++) {
        FunctionCost *cost = summary->functions->pdata[i];
        if (all_fit || (amount_share(cost->total, summary->all) >= MIN_ROW_SHARE &&
                        !is_pass_through(summary, i)))
            add_once(rows, cost);
    }
    g_ptr_array_sort(rows, by_total);
    return rows;
}
