/* The finding "Starved": threads that are ready to run, and wait for a CPU. */
#include <math.h>

#include "analysis/text.h"
#include "findings/context.h"

#define MIN_QUEUED_THREADS 0.2 /* on average */
#define MIN_QUEUED_SHARE 0.3   /* of the time in which the threads could have run */
/* Waking takes time even on an idle machine, so with no visible cause it takes this much. */
#define MIN_UNEXPLAINED_SHARE 0.85
#define MIN_TIME_NS (200 * NS_PER_MS) /* idle time is counted in ticks of 10 ms */
#define MAX_SHARE_OF_MASK 1.1         /* more shows that other threads have other masks */
#define MIN_THROTTLED_SHARE 0.2
#define MAX_IDLE_SHARE 0.15 /* of CPUs that count as fully used */
#define MIN_SHARE_OF_OTHERS 0.3
/* A cause outside the process comes before its hot spots, and its own demand after them. */
#define OUTSIDE_RANK_FACTOR 3
#define OWN_DEMAND_RANK 0.001

enum {
    MIN_THROTTLED_PERIODS = 2,
};

typedef struct {
    const CpuLimits *limits;
    Vitals change;
    double own_cpus, queued_threads; /* of all the profile's threads, on average */
} Facts;

static bool explain_quota(GString *text, const Facts *facts)
{
    Vitals change = facts->change;
    if (change.throttled_periods < MIN_THROTTLED_PERIODS ||
        (double)change.throttled_periods < MIN_THROTTLED_SHARE * (double)change.periods)
        return false;
    g_string_append_printf(text,
                           " Its cgroup has a quota of %.3g CPU%s, and was throttled in %.0f%% of "
                           "its periods: raise the quota (a container's CPU limit).",
                           facts->limits->quota_cpus, facts->limits->quota_cpus == 1 ? "" : "s",
                           100.0 * (double)change.throttled_periods /
                               (double)MAX(change.periods, change.throttled_periods));
    return true;
}

static bool has_no_spare_cpu(const Facts *facts)
{
    return facts->change.offered_ns > 0 &&
           (double)facts->change.idle_ns < MAX_IDLE_SHARE * (double)facts->change.offered_ns;
}

static bool explain_affinity(GString *text, const CpuLimits *limits)
{
    if (limits->allowed_cpus >= limits->all_cpus)
        return false;
    g_string_append_printf(text, " Its affinity mask or cpuset allows only %u of the %u CPUs.",
                           limits->allowed_cpus, limits->all_cpus);
    return true;
}

static bool explain_others(GString *text, const Facts *facts)
{
    const CpuLimits *limits = facts->limits;
    double used =
        (double)(facts->change.offered_ns - facts->change.idle_ns) / (double)facts->change.time_ns;
    double others = used - facts->own_cpus;
    if (others < MIN_SHARE_OF_OTHERS * limits->allowed_cpus)
        return false;
    g_string_append_printf(text, " Other processes use %.1f of the %u CPU%s that it may run on",
                           others, limits->allowed_cpus, plural(limits->allowed_cpus));
    if (limits->nice > 0)
        g_string_append_printf(text, ", and its nice value of %d puts it behind them",
                               limits->nice);
    g_string_append(text, ": `top` shows which.");
    return true;
}

static void explain_demand(GString *text, const Facts *facts)
{
    unsigned cpus = facts->limits->allowed_cpus;
    g_string_append_printf(text,
                           " On average %.1f threads want to run, on %u CPU%s: they need less work "
                           "or more CPUs, and more threads will not help.",
                           facts->own_cpus + facts->queued_threads, cpus, plural(cpus));
}

/* Appends the cause, and returns the finding's rank; or 0 if no cause can be seen. */
static double explain(GString *text, const Facts *facts, double share)
{
    if (explain_quota(text, facts))
        return OUTSIDE_RANK_FACTOR * share;
    if (!has_no_spare_cpu(facts))
        return 0;
    if (facts->own_cpus > MAX_SHARE_OF_MASK * facts->limits->allowed_cpus) {
        g_string_append_printf(text,
                               " The thread that waits most may run on only %u of the %u CPUs, and "
                               "finds no idle time there.",
                               facts->limits->allowed_cpus, facts->limits->all_cpus);
        return share;
    }
    bool is_confined = explain_affinity(text, facts->limits);
    bool has_rivals = explain_others(text, facts);
    if (!has_rivals)
        explain_demand(text, facts);
    return is_confined || has_rivals ? OUTSIDE_RANK_FACTOR * share : OWN_DEMAND_RANK;
}

static char *key_if_queued(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->is_queued ? g_strdup("") : NULL;
}

/* The process of the thread that queued most. */
static const ProcessHistory *most_starved_process(const SpanSet *queued)
{
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(queued);
    return profile_process_of(queued->profile, span_set_at(threads->pdata[0], 0)->thread);
}

/* With filters, or with children too brief to be seen, the samples lack some of the CPU time. */
static double own_cpus(const FindingContext *context, const ProcessHistory *process)
{
    const ProcessHistory *total = profile_total(context->profile, process->part);
    Vitals change = process_history_change(total ? total : process);
    return (double)change.on_cpu_ns / (double)MAX(change.time_ns, 1);
}

void find_starvation(FindingContext *context)
{
    g_autoptr(SpanSet) queued = span_set_largest(context->unexplained, key_if_queued, NULL);
    double time = (double)queued->amount.weight;
    double threads = time / (double)MAX(profile_weight(context->profile), 1);
    double runnable_share = time / (time + (double)MAX(context->whole.on_cpu, 1));
    if (threads < MIN_QUEUED_THREADS || runnable_share < MIN_QUEUED_SHARE)
        return;
    const ProcessHistory *process = most_starved_process(queued);
    if (!process || !context_has_counts(context) ||
        process_history_change(process).time_ns < MIN_TIME_NS ||
        span_set_count_snapshots(queued) < MIN_SNAPSHOTS)
        return;
    Facts facts = {&process->limits, process_history_change(process), own_cpus(context, process),
                   threads};
    g_autoptr(GString) text = g_string_new(NULL);
    Share share = context_share(context, queued);
    append_share(text, share);
    g_string_append(text, " is spent ready to run but waiting for a CPU");
    if (runnable_share - share.value > MIN_QUEUED_THREADS)
        g_string_append_printf(text, ", which is %.0f%% of the time that the threads want one",
                               floor(100 * runnable_share));
    g_string_append_c(text, '.');
    double rank = explain(text, &facts, runnable_share);
    if (rank == 0 && runnable_share < MIN_UNEXPLAINED_SHARE)
        return;
    if (rank == 0)
        g_string_append(text, " No quota, affinity mask or busy machine is seen to explain it.");
    Finding *finding = context_add(context, "starved", "Starved", queued, g_steal_pointer(&text));
    finding->rank = rank > 0 ? rank : share.value;
    finding->site = NULL;
    context_claim(context, queued);
}
