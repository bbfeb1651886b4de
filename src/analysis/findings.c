#include "analysis/inquiry.h"

static void finding_free(void *data)
{
    Finding *finding = data;
    g_free(finding->text);
    g_array_unref(finding->tids);
    g_array_unref(finding->behind);
    g_array_unref(finding->snapshots);
    g_free(finding);
}

static int by_rank(const void *left, const void *right)
{
    const Finding *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->rank < b->rank) - (a->rank > b->rank);
}

static void find_costs(Inquiry *inquiry)
{
    find_counting(inquiry);
    find_collections(inquiry);
    find_contention(inquiry);
    find_chains(inquiry);
    find_blockages(inquiry);
    find_busy_polling(inquiry);
    find_hotspots(inquiry);
    find_idleness(inquiry);
    suggest_next_step(inquiry);
}

GPtrArray *report_findings(const Report *report)
{
    Inquiry inquiry = {
        .report = report,
        .profile = report->profile,
        .attribution = report->attribution,
        .unexplained = report_evidence(report, report->busy),
        .findings = g_ptr_array_new_with_free_func(finding_free),
    };
    inquiry.trials = evidence_count_snapshots(inquiry.unexplained);
    inquiry.whole = inquiry.unexplained->amount;
    find_deadlocks(&inquiry);
    if (report->profile->origin == ORIGIN_CORE)
        find_crash(&inquiry);
    else if (report->profile->origin == ORIGIN_CENSUS)
        find_largest_type(&inquiry);
    else if (report->profile->unit == UNIT_BYTES)
        find_allocations(&inquiry);
    else
        find_costs(&inquiry);
    evidence_free(inquiry.unexplained);
    g_ptr_array_sort(inquiry.findings, by_rank);
    g_ptr_array_set_size(inquiry.findings,
                         (int)MIN(inquiry.findings->len, (unsigned)MOST_FINDINGS));
    return inquiry.findings;
}

GArray *finding_shown_snapshots(const Finding *finding, const Report *report)
{
    GArray *both = g_array_new(false, false, sizeof(unsigned));
    for (unsigned f = 0, s = 0; f < finding->snapshots->len && s < report->shown->len;) {
        unsigned seen = g_array_index(finding->snapshots, unsigned, f);
        unsigned shown = g_array_index(report->shown, unsigned, s);
        if (seen == shown)
            g_array_append_val(both, seen);
        f += seen <= shown;
        s += shown <= seen;
    }
    return both;
}
