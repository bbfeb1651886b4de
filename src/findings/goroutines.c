#include "findings/goroutines.h"

#include "analysis/descriptions.h"
#include "analysis/libraries.h"
#include "analysis/text.h"

enum {
    MAX_IDS = 100,
    MIN_POOL_SIZE = 2,
};

static double total_ns(const Coroutines *coroutines, const GPtrArray *spans)
{
    double sum = 0;
    for (unsigned i = 0; i < spans->len; i++)
        sum += (double)coroutine_span_ns(coroutines, spans->pdata[i]);
    return sum;
}

double goroutines_average(const Coroutines *coroutines, const GPtrArray *spans)
{
    return total_ns(coroutines, spans) / (double)MAX(coroutines->last_ns - coroutines->first_ns, 1);
}

double goroutines_share(const FindingContext *context, const Coroutines *coroutines,
                        const GPtrArray *spans)
{
    double waited = total_ns(coroutines, spans);
    return waited > 0 ? waited / (waited + (double)context->whole.on_cpu) : 1;
}

/* Counts, at each snapshot, the spans that begin less those that end. */
static void list_snapshots(const Profile *profile, const Coroutines *coroutines,
                           const GPtrArray *spans, GArray *snapshots)
{
    unsigned count = profile->snapshots->len;
    g_autofree int *steps = g_new0(int, count + 1);
    for (unsigned i = 0; i < spans->len; i++) {
        const CoroutineSpan *span = spans->pdata[i];
        steps[profile_snapshots_before(profile, span->change->time_ns)]++;
        steps[profile_snapshots_before(profile, MIN(span->until_ns, coroutines->last_ns + 1))]--;
    }
    int open = 0;
    for (unsigned i = 0; i < count; i++) {
        open += steps[i];
        if (open > 0)
            g_array_append_val(snapshots, i);
    }
}

Finding *goroutines_add_finding(FindingContext *context, const Coroutines *coroutines,
                                GoroutineFinding about, GString *text)
{
    g_autoptr(SpanSet) none = span_set_new(context->profile);
    if (context->report->process_count > 1)
        g_string_append_printf(text, " That is in process %d.", coroutines->log->pid);
    Finding *finding = context_add(context, about.kind, about.title, none, text);
    finding->site = about.site;
    finding->share = share_with_interval(goroutines_share(context, coroutines, about.spans),
                                         context->profile->snapshots->len);
    finding->rank = about.rank + finding->share.value;
    WaitProcess *process = wait_graph_find_process(context->graph, coroutines->log->pid);
    if (process && about.site && (!process->finding || process->finding->rank < finding->rank))
        process->finding = finding;
    list_snapshots(context->profile, coroutines, about.spans, finding->snapshots);
    finding->coroutines = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = 0; i < about.spans->len && finding->coroutines->len < MAX_IDS; i++) {
        const CoroutineSpan *span = about.spans->pdata[i];
        if (span->until_ns == STILL_THERE)
            g_array_append_val(finding->coroutines, span->change->id);
    }
    return finding;
}

Site goroutine_site(const Report *report, const Sample *sample)
{
    Site site = blamed_site(report->attribution, sample);
    if (site.frame && frame_is_standard_library(site.frame)) {
        /* Its innermost frames are those of any wait, so its first function says more. */
        g_autoptr(GPtrArray) frames = coroutine_frames(sample);
        unsigned end = frames->len;
        while (end > 1 &&
               (strstr(((const Frame *)frames->pdata[end - 1])->function->name, ".gowrap") ||
                strstr(((const Frame *)frames->pdata[end - 1])->function->name, ".func")))
            end--;
        return (Site){.frame = frames->pdata[end - 1]};
    }
    /* The rest of a sentence says what the runtime and package sync are doing. */
    if (site.via && (g_str_has_prefix(site.via, "runtime.") || g_str_has_prefix(site.via, "sync.")))
        site.via = NULL;
    return site;
}

void append_goroutine_group(GString *text, const Report *report, const CoroutineGroup *group)
{
    Site site = goroutine_site(report, group->first->sample);
    append_and_free(text, describe_coroutine_group(group));
    if (site.frame) {
        append_and_free(g_string_append(text, ", in "), describe_site(site));
        g_string_append_c(text, ',');
    }
    g_string_append(text, group->count == 1 ? " is " : " are ");
    append_and_free(text, describe_coroutine_activity(group));
}

/* A goroutine that a library started in the program's code handles a request or the like. */
static bool is_handler(const Report *report, const CoroutineGroup *group)
{
    const Frame *creator = coroutine_creator(group->first);
    return group->is_users && creator && !frame_is_users(report->attribution, creator);
}

static int by_suspicion(const void *left, const void *right, void *report)
{
    const CoroutineGroup *a = left, *b = right;
    return (2 * coroutine_is_held_up(b->first->sample) + is_handler(report, b)) -
           (2 * coroutine_is_held_up(a->first->sample) + is_handler(report, a));
}

void append_goroutines(GString *text, const WaitProcess *process, unsigned limit)
{
    if (!process->coroutines)
        return;
    g_autoptr(GArray) groups =
        coroutines_group(process->coroutines, process->report->attribution, false);
    g_array_sort_with_data(groups, by_suspicion, (void *)process->report);
    uint64_t left = 0;
    for (unsigned i = 0, listed = 0; i < groups->len; i++) {
        const CoroutineGroup *group = &g_array_index(groups, CoroutineGroup, i);
        if (!group->first->sample->wait)
            continue;
        if (listed++ >= limit) {
            left += group->count;
            continue;
        }
        bool starts_sentence = g_str_has_suffix(text->str, ".");
        g_string_append(text, text->len ? " " : "");
        size_t start = text->len;
        append_goroutine_group(text, process->report, group);
        if (starts_sentence)
            text->str[start] = g_ascii_toupper(text->str[start]);
        g_autofree char *age =
            group->longest_ns >= MIN_WAIT_NS ? describe_coroutine_age(group) : NULL;
        g_string_append_printf(text, "%s%s.", age ? ", " : "", age ? age : "");
    }
    g_autofree char *count = count_text(left);
    if (left > 0)
        g_string_append_printf(text, " %s more goroutine%s elsewhere.", count,
                               left == 1 ? " waits" : "s wait");
}

bool node_is_spare_go_thread(const WaitNode *node)
{
    return node->process->coroutines && (node->role <= ROLE_UNKNOWN || node->role == ROLE_TIMER) &&
           stack_is_in_go_runtime(node->sample->stack);
}

/* Whether a goroutine of the group is a timer, or waits for a signal or for nothing at all. */
static bool needs_no_other(const Coroutines *coroutines, const CoroutineGroup *group)
{
    const Wait *wait = group->first->sample->wait;
    return !wait || wait->kind == WAIT_SLEEP || wait->kind == WAIT_SIGNAL ||
           g_strcmp0(wait->function, "select (no cases)") == 0 ||
           group->first->time_ns > coroutines->first_ns;
}

static bool is_pool(const CoroutineGroup *group)
{
    const Wait *wait = group->first->sample->wait;
    return wait && wait->kind == WAIT_CHANNEL && group->count >= MIN_POOL_SIZE &&
           (wait->flow == FLOW_IN ? group->object_count == 1
                                  : g_strcmp0(wait->function, "select") == 0);
}

GoroutineRest goroutines_rest(const WaitProcess *process)
{
    if (!process->coroutines)
        return GOROUTINES_UNCLEAR;
    g_autoptr(GArray) groups =
        coroutines_group(process->coroutines, process->report->attribution, false);
    bool has_pool = false, has_other = false;
    for (unsigned i = 0; i < groups->len; i++) {
        const CoroutineGroup *group = &g_array_index(groups, CoroutineGroup, i);
        const Sample *sample = group->first->sample;
        bool has_lasted = group->longest_ns >= MIN(MIN_WAIT_NS, process->coroutines->last_ns -
                                                                    process->coroutines->first_ns);
        if (sample->wait && coroutine_is_held_up(sample) && has_lasted)
            return GOROUTINES_HELD_UP;
        has_pool |= is_pool(group);
        has_other |=
            group->is_users && !is_pool(group) && !needs_no_other(process->coroutines, group);
    }
    return has_pool && !has_other && !process->coroutines->is_filtered ? GOROUTINES_IN_POOL
                                                                       : GOROUTINES_UNCLEAR;
}
