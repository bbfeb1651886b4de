#include "analysis/coroutines.h"

static void coroutines_free(void *data)
{
    g_array_unref(((Coroutines *)data)->spans);
    g_free(data);
}

static bool passes(const Filter *filter, GHashTable *answers, const Sample *sample)
{
    void *answer;
    if (!filter_is_set(filter))
        return true;
    if (!g_hash_table_lookup_extended(answers, sample, NULL, &answer)) {
        answer = GINT_TO_POINTER(!filter->tids && filter_passes_sample(filter, sample));
        g_hash_table_insert(answers, (void *)sample, answer);
    }
    return answer;
}

static GArray *list_spans(const CoroutineLog *log, const Filter *filter)
{
    GArray *spans = g_array_new(false, false, sizeof(CoroutineSpan));
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL),
                          answers = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < log->changes->len; i++) {
        const CoroutineChange *change = &g_array_index(log->changes, CoroutineChange, i);
        void *id = GSIZE_TO_POINTER(change->id);
        unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(open, id));
        if (position) {
            g_array_index(spans, CoroutineSpan, position - 1).until_ns = change->time_ns;
            g_array_index(spans, CoroutineSpan, position - 1).next = change;
        }
        if (change->sample && passes(filter, answers, change->sample))
            g_hash_table_insert(
                open, id,
                GUINT_TO_POINTER(
                    g_array_append_vals(spans, &(CoroutineSpan){change, STILL_THERE, NULL}, 1)
                        ->len));
        else
            g_hash_table_remove(open, id);
    }
    return spans;
}

GPtrArray *coroutines_of_profile(const Profile *profile, const Filter *filter)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(coroutines_free);
    for (unsigned i = 0; profile->snapshots->len > 0 && i < profile->coroutine_logs->len; i++) {
        const CoroutineLog *log = profile->coroutine_logs->pdata[i];
        if (log->reads->len == 0)
            continue;
        const CoroutineRead *reads = (const CoroutineRead *)log->reads->data;
        const CoroutineRead *last = &reads[log->reads->len - 1];
        Coroutines coroutines = {.log = log,
                                 .spans = list_spans(log, filter),
                                 .first_ns = reads[0].time_ns,
                                 .last_ns = last->time_ns,
                                 .whole_ns = last->oldest_ns,
                                 .is_filtered = filter->tids || filter->thread_globs ||
                                                filter->state || filter->focus || filter->ignore};
        coroutines.is_present =
            coroutines.last_ns >= profile_snapshot(profile, profile->snapshots->len - 1)->time_ns;
        g_ptr_array_add(all, g_memdup2(&coroutines, sizeof coroutines));
    }
    return all;
}

int64_t coroutine_span_ns(const Coroutines *coroutines, const CoroutineSpan *span)
{
    return MAX(MIN(span->until_ns, coroutines->last_ns) -
                   MAX(span->change->time_ns, coroutines->first_ns),
               0);
}

const CoroutineRead *coroutines_read_at(const Coroutines *coroutines, int64_t time_ns)
{
    const CoroutineRead *reads = (const CoroutineRead *)coroutines->log->reads->data;
    if (time_ns < coroutines->first_ns || time_ns > coroutines->last_ns)
        return NULL;
    unsigned low = 0;
    for (unsigned high = coroutines->log->reads->len; high - low > 1;) {
        unsigned middle = low + (high - low) / 2;
        *(reads[middle].time_ns <= time_ns ? &low : &high) = middle;
    }
    return &reads[low];
}

bool coroutine_is_held_up(const Sample *sample)
{
    const Wait *wait = sample->wait;
    return wait ? wait_kind_is_lock(wait->kind) || wait->flow == FLOW_OUT ||
                      wait->kind == WAIT_COLLECTOR
                : sample->is_queued;
}

GArray *coroutines_tally(const Coroutines *coroutines, const Profile *profile, bool with_resting,
                         bool with_internal)
{
    GArray *tallies = g_array_new(false, false, sizeof(Tally));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < coroutines->spans->len; i++) {
        const CoroutineSpan *item = coroutine_span(coroutines, i);
        const Sample *sample = item->change->sample;
        unsigned first = profile_snapshots_before(profile, item->change->time_ns),
                 end = profile_snapshots_before(profile,
                                                MIN(item->until_ns, coroutines->last_ns + 1));
        if (end <= first || sample_is_on_cpu(sample) ||
            (item->change->is_internal && !with_internal) ||
            (!with_resting && !coroutine_is_held_up(sample)))
            continue;
        unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, sample));
        if (!position) {
            position = g_array_append_vals(tallies, &(Tally){.sample = sample}, 1)->len;
            g_hash_table_insert(positions, (void *)sample, GUINT_TO_POINTER(position));
        }
        Amount *sum = &g_array_index(tallies, Tally, position - 1).amount;
        Amount amount = amount_of_span(profile, &(Span){first, end - first, sample});
        if (sum->weight < INT64_MAX / 2 - amount.weight)
            amount_add(sum, amount);
    }
    return tallies;
}

/* A symbol of the runtime's can have the name of the package that it serves. */
static bool is_in_go_runtime(const Frame *frame)
{
    const char *name = frame->function->name;
    return g_str_has_prefix(name, "runtime.") || g_str_has_prefix(name, "runtime/") ||
           g_str_has_prefix(name, "internal/") || strstr(name, ".runtime_");
}

GPtrArray *coroutine_frames(const Sample *sample)
{
    GPtrArray *frames = stack_frames(sample->stack);
    unsigned first = 0, end = frames->len;
    while (first < end && (is_in_go_runtime(frames->pdata[first]) ||
                           g_str_has_suffix(((const Frame *)frames->pdata[first])->function->name,
                                            "Mutex).lockSlow")))
        first++;
    while (end > first && is_in_go_runtime(frames->pdata[end - 1]))
        end--;
    if (first < end) {
        g_ptr_array_set_size(frames, (int)end);
        g_ptr_array_remove_range(frames, 0, first);
    }
    return frames;
}

/* The thread that waits for signals is in os/signal, though the program has not asked it to. */
bool stack_is_in_go_runtime(const Stack *stack)
{
    g_autoptr(GPtrArray) frames = stack_frames(stack);
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        if (!is_in_go_runtime(frame) && !g_str_has_prefix(frame->function->name, "os/signal."))
            return false;
    }
    return frames->len > 0;
}
