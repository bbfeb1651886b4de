#include "analysis/background.h"

#include "analysis/frame_filter.h"
#include "analysis/services.h"

#define MIN_WAITING_SHARE 0.9 /* of the thread's own time */
#define MIN_SERVICE_WAITING_SHARE 0.95
/* Of all the time on a CPU, for the background threads together. A pool's many bursts add up. */
#define MAX_WORK_SHARE 0.02

typedef struct {
    const Thread *thread;
    const Sample *usual;
    int64_t work; /* its time on a CPU, and any that is not at its usual wait */
} Candidate;

/* The same functions, whichever of their lines waits and whichever call of the runtime it uses. */
static char *key_by_functions(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    if (!sample_awaits_work(sample) && !sample->is_queued)
        return NULL;
    GString *key = g_string_new(NULL);
    g_autoptr(GPtrArray) frames = stack_frames(sample->stack);
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        if (!frame_is_runtime(frame))
            g_string_append_printf(key, "%p ", (const void *)frame->function);
    }
    return g_string_free(key, false);
}

static void add_if_waiting(GArray *candidates, const Thread *thread, const SpanSet *spans)
{
    if (share_with_key(spans, key_if_awaiting_work) < MIN_WAITING_SHARE ||
        thread_is_vm_service(thread))
        return;
    g_autoptr(SpanSet) usual = span_set_largest(spans, key_by_functions, NULL);
    g_autoptr(SpanSet) asleep = span_set_largest(usual, key_if_awaiting_work, NULL);
    if (amount_share(asleep->amount, spans->amount) < MIN_WAITING_SHARE)
        return;
    Candidate candidate = {thread, span_set_longest(asleep)->span.sample,
                           spans->amount.weight - usual->amount.weight};
    g_array_append_val(candidates, candidate);
}

static int by_work(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->work > b->work) - (a->work < b->work);
}

GHashTable *find_background_threads(Weights *weights, const GPtrArray *threads)
{
    GHashTable *background = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    double allowance = 0;
    for (unsigned i = 0; threads->len > 1 && i < threads->len; i++) {
        g_autoptr(SpanSet) spans = weights_spans(weights, threads->pdata[i]);
        allowance += MAX_WORK_SHARE * (double)spans->amount.on_cpu;
        add_if_waiting(candidates, threads->pdata[i], spans);
    }
    g_array_sort(candidates, by_work);
    for (unsigned i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        allowance -= (double)candidate->work;
        if (allowance <= 0)
            break;
        g_hash_table_insert(background, (void *)candidate->thread, (void *)candidate->usual);
    }
    return background;
}

static char *key_if_at_rest(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample_awaits_work(sample) && !sample->collection ? g_strdup("") : NULL;
}

const Sample *usual_wait_of_service(Weights *weights, const Thread *thread)
{
    g_autoptr(SpanSet) spans = weights_spans(weights, thread);
    g_autoptr(SpanSet) resting = span_set_largest(spans, key_if_at_rest, NULL);
    return amount_share(resting->amount, spans->amount) >= MIN_SERVICE_WAITING_SHARE
               ? span_set_longest(resting)->span.sample
               : NULL;
}
