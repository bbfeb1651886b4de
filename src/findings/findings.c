#include "findings/context.h"

static void finding_free(void *data)
{
    Finding *finding = data;
    g_free(finding->text);
    g_array_unref(finding->tids);
    g_array_unref(finding->behind);
    g_clear_pointer(&finding->coroutines, g_array_unref);
    g_array_unref(finding->snapshots);
    g_free(finding);
}

static int by_rank(const void *left, const void *right)
{
    const Finding *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->rank < b->rank) - (a->rank > b->rank);
}

static void find_costs(FindingContext *context)
{
    if (profile_has_timeline(context->profile)) {
        find_cycles(context);
        find_hangs(context);
        find_goroutine_locks(context);
        find_goroutine_leaks(context);
        find_followed_waits(context);
        find_queues(context);
        find_stalls(context);
        find_blocked_loops(context);
        find_full_pools(context);
        set_aside_waits_for_work(context);
    }
    find_counting(context);
    find_collections(context);
    find_go_collector(context);
    find_vm_services(context);
    find_contention(context);
    find_chains(context);
    find_paging(context);
    find_blocked(context);
    find_busy_polling(context);
    find_starvation(context);
    find_runnable_goroutines(context);
    find_hotspots(context);
    find_idleness(context);
    suggest_next_step(context);
}

GPtrArray *report_findings(const Report *report)
{
    g_autoptr(WaitGraph) graph = wait_graph_new(report);
    g_autoptr(SpanSet) set_aside = span_set_new(report->profile);
    g_autoptr(GHashTable) last_waiting =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FindingContext context = {
        .report = report,
        .profile = report->profile,
        .attribution = report->attribution,
        .unexplained = report_spans(report, report->busy),
        .set_aside = set_aside,
        .graph = graph,
        .last_waiting = last_waiting,
        .findings = g_ptr_array_new_with_free_func(finding_free),
    };
    context.trials = span_set_count_snapshots(context.unexplained);
    context.whole = context.unexplained->amount;
    find_deadlocks(&context);
    if (report->profile->origin == ORIGIN_CORE) {
        find_goroutine_locks(&context);
        find_crash(&context);
    } else if (report->profile->origin == ORIGIN_HEAP_SNAPSHOT) {
        find_largest_type(&context);
    } else if (report->profile->unit == UNIT_BYTES) {
        find_allocations(&context);
    } else {
        find_costs(&context);
    }
    if (report->profile->origin != ORIGIN_CORE)
        find_live_crash(&context);
    span_set_free(context.unexplained);
    g_ptr_array_sort(context.findings, by_rank);
    g_ptr_array_set_size(context.findings, (int)MIN(context.findings->len, (unsigned)MAX_FINDINGS));
    return context.findings;
}

GArray *finding_shown_snapshots(const Finding *finding, const Report *report)
{
    GArray *both = g_array_new(false, false, sizeof(unsigned));
    for (unsigned f = 0, s = 0; f < finding->snapshots->len && s < report->shown->len;) {
        unsigned found = g_array_index(finding->snapshots, unsigned, f);
        unsigned shown = g_array_index(report->shown, unsigned, s);
        if (found == shown)
            g_array_append_val(both, found);
        f += found <= shown;
        s += shown <= found;
    }
    return both;
}

bool finding_is_alarm(const Finding *finding)
{
    return g_str_equal(finding->kind, "deadlock") || g_str_equal(finding->kind, "hang");
}
