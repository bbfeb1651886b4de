#include "analysis/vitals_line.h"

#include "analysis/text.h"

/* The kernel counts user and system time in ticks of 10 ms. */
#define MIN_TIME_FOR_RATES_NS (100 * NS_PER_MS)
#define MIN_MEMORY_CHANGE 0.01

static void append_cpus(GString *line, Vitals change)
{
    double time = (double)change.time_ns, cpus = (double)change.on_cpu_ns / time;
    int64_t ticked = change.user_ns + change.system_ns;
    g_string_append_printf(line, "%.2f CPUs used", cpus);
    if (ticked > 0)
        g_string_append_printf(line, " (%.2f user, %.2f system)",
                               cpus * (double)change.user_ns / (double)ticked,
                               cpus * (double)change.system_ns / (double)ticked);
    g_string_append_printf(line, ", %.2f threads queued; ", (double)change.queued_ns / time);
}

static void append_faults(GString *line, Vitals change)
{
    g_autofree char *major = count_text((uint64_t)change.major_faults);
    g_autofree char *minor = count_text((uint64_t)change.minor_faults);
    if (change.major_faults + change.minor_faults == 0)
        g_string_append(line, "no page faults; ");
    else
        g_string_append_printf(line, "%s major and %s minor page faults; ", major, minor);
}

static void append_memory(GString *line, const ProcessHistory *history, bool with_trend)
{
    int64_t now = process_history_last(history).rss_bytes,
            change = process_history_change(history).rss_bytes;
    g_autofree char *size = bytes_text(now);
    g_autofree char *difference = bytes_text(ABS(change));
    g_string_append_printf(line, "%s resident", size);
    if (with_trend && (double)ABS(change) > MIN_MEMORY_CHANGE * (double)now)
        g_string_append_printf(line, ", %s %s", change > 0 ? "up" : "down", difference);
    else if (with_trend)
        g_string_append(line, ", steady");
}

static void append_quota(GString *line, const ProcessHistory *history)
{
    Vitals change = process_history_change(history);
    double cpus = history->limits.quota_cpus;
    if (cpus <= 0)
        return;
    g_string_append_printf(line, "; quota of %.3g CPU%s", cpus, cpus == 1 ? "" : "s");
    if (change.throttled_periods > 0)
        g_string_append_printf(line, ", throttled in %.0f of %.0f periods",
                               (double)change.throttled_periods, (double)change.periods);
    else if (change.periods > 0)
        g_string_append(line, ", not throttled");
}

char *profile_vitals_line(const Profile *profile)
{
    if (profile->processes->len == 0 || profile->part_count > 1 || profile->unit == UNIT_BYTES)
        return NULL;
    const ProcessHistory *first = profile->processes->pdata[0], *total = profile_total(profile, 0);
    total = total ? total : first;
    if (total->vitals->len == 0 ||
        (profile->origin == ORIGIN_LAUNCHED && profile->snapshots->len == 0))
        return NULL;
    Vitals change = process_history_change(total);
    bool has_rates = change.time_ns >= MIN_TIME_FOR_RATES_NS;
    GString *line = g_string_new(NULL);
    if (has_rates) {
        append_cpus(line, change);
        append_faults(line, change);
    }
    /* A program's memory rises from nothing at its start, and is gone at its end. */
    if (profile->origin == ORIGIN_LAUNCHED) {
        g_autofree char *peak = bytes_text(process_history_peak_rss(total));
        g_string_append_printf(line, "up to %s seen resident", peak);
    } else {
        append_memory(line, total, has_rates);
    }
    append_quota(line, first);
    g_string_append_c(line, '.');
    return g_string_free(line, false);
}
