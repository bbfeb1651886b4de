/* The finding "Starved", for goroutines that are ready to run and wait for a thread. */
#include "analysis/text.h"
#include "findings/goroutines.h"

#define MIN_RUNNABLE 0.9 /* on average */
#define MIN_RUNNABLE_SHARE 0.3
/* With less, runnable goroutines are only waiting for a thread to wake up. */
#define MIN_BUSY_SHARE 0.8 /* of GOMAXPROCS */
/* As in starved.c, a limit comes before the hot spots, and the program's own demand after them. */
#define LIMIT_RANK_FACTOR 3
#define OWN_DEMAND_RANK 0.001

static const ProcessHistory *history_of(const FindingContext *context, const Coroutines *coroutines)
{
    return profile_process_of(
        context->profile, &(Thread){.pid = coroutines->log->pid, .part = coroutines->log->part});
}

/* Returns whether GOMAXPROCS is what keeps it from the CPUs that it may use. */
static bool append_limits(GString *text, unsigned max_running, const CpuLimits *limits)
{
    double usable = limits->quota_cpus > 0 ? MIN(limits->quota_cpus, limits->allowed_cpus)
                                           : limits->allowed_cpus;
    g_string_append_printf(text, " GOMAXPROCS is %u, and it may run on %u CPU%s", max_running,
                           limits->allowed_cpus, plural(limits->allowed_cpus));
    if (limits->quota_cpus > 0)
        g_string_append_printf(text, " with a quota of %.3g", limits->quota_cpus);
    if (max_running + 1 <= usable)
        g_string_append(text, ": raise GOMAXPROCS.");
    else if (max_running >= usable + 1)
        g_string_append(
            text,
            ": more threads than that only take turns, so lower GOMAXPROCS or give it more CPUs.");
    else
        g_string_append(text, ": they need less work or more CPUs.");
    return max_running + 1 <= usable;
}

static void find_in_process(FindingContext *context, const Coroutines *coroutines,
                            const ProcessHistory *history)
{
    g_autoptr(GPtrArray) runnable = g_ptr_array_new();
    for (unsigned i = 0; i < coroutines->spans->len; i++)
        if (coroutine_span(coroutines, i)->change->sample->is_queued &&
            !coroutine_span(coroutines, i)->change->is_internal)
            g_ptr_array_add(runnable, (void *)coroutine_span(coroutines, i));
    Vitals change = process_history_change(history);
    unsigned max_running = coroutines->log->max_running;
    double average = goroutines_average(coroutines, runnable);
    double busy = (double)(change.on_cpu_ns + change.queued_ns) / (double)MAX(change.time_ns, 1);
    Finding *earlier =
        context->report->process_count == 1 ? context_find(context, "starved") : NULL;
    bool is_starved = average >= MIN_RUNNABLE && busy >= MIN_BUSY_SHARE * max_running &&
                      goroutines_share(context, coroutines, runnable) >= MIN_RUNNABLE_SHARE;
    /* More threads than its quota has CPUs use that up sooner. */
    bool explains_earlier =
        earlier && history->limits.quota_cpus > 0 && max_running >= history->limits.quota_cpus + 1;
    if (!is_starved && !explains_earlier)
        return;
    GString *text = g_string_new(earlier ? earlier->text : "");
    if (is_starved)
        g_string_append_printf(
            text, "%s average, %.*f goroutines are ready to run but wait for a thread.",
            earlier ? " On" : "on", average < 10, average);
    bool is_limited = append_limits(text, max_running, &history->limits);
    if (earlier) {
        g_free(earlier->text);
        earlier->text = g_string_free(text, false);
        return;
    }
    Finding *finding = goroutines_add_finding(
        context, coroutines, (GoroutineFinding){"starved", "Starved", runnable, NULL, 0}, text);
    finding->rank = is_limited ? LIMIT_RANK_FACTOR * finding->share.value : OWN_DEMAND_RANK;
}

void find_runnable_goroutines(FindingContext *context)
{
    for (unsigned i = 0; context_has_counts(context) && i < context->report->coroutines->len; i++) {
        const Coroutines *coroutines = context->report->coroutines->pdata[i];
        const ProcessHistory *history = history_of(context, coroutines);
        if (history && coroutines->log->max_running > 0 &&
            coroutines->last_ns - coroutines->first_ns >= MIN_WAIT_NS)
            find_in_process(context, coroutines, history);
    }
}
