#include "findings/go_holders.h"

#include "analysis/descriptions.h"

enum {
    MAX_LOCKERS = 64,
};

typedef struct {
    GHashTable *lockers; /* the Frames in which the waiters call Lock */
    GHashTable *locks;   /* the WaitObjects that they wait for */
    GHashTable *times;   /* a double, by Sample */
} Search;

/* Cond.Wait releases its caller's lock while it waits. */
const Frame *go_locked_frame(const Sample *sample)
{
    bool has_released = false;
    for (const Stack *stack = sample->stack; stack; stack = stack->caller) {
        const GArray *frames = stack->location->frames;
        const Frame *frame = &g_array_index(frames, Frame, frames->len - 1);
        if (stack->location->may_hold_lock && !has_released)
            return frame;
        has_released = g_str_equal(frame->function->name, "sync.(*Cond).Wait");
    }
    return NULL;
}

/* The frame that calls Lock. */
static const Frame *locker_of(const Sample *sample)
{
    g_autoptr(GPtrArray) frames = coroutine_frames(sample);
    unsigned i = 0;
    while (i + 1 < frames->len &&
           strstr(((const Frame *)frames->pdata[i])->function->name, "Mutex)."))
        i++;
    return frames->len ? frames->pdata[i] : NULL;
}

/* A mutex is private to its package, and the methods of two types seldom take the same one. */
static bool may_share_lock(const Frame *a, const Frame *b)
{
    g_autofree char *a_directory = g_path_get_dirname(a->file ? a->file : ""),
                    *b_directory = g_path_get_dirname(b->file ? b->file : "");
    const char *a_type = strstr(a->function->name, ".("), *b_type = strstr(b->function->name, ".(");
    return g_str_equal(a_directory, b_directory) &&
           (!a_type || !b_type || strncmp(a_type, b_type, strcspn(a_type, ")") + 1) == 0);
}

static bool may_hold_awaited_lock(const Search *search, const Frame *frame)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, search->lockers);
    for (void *locker; g_hash_table_iter_next(&iterator, &locker, NULL);)
        if (may_share_lock(locker, frame))
            return true;
    return false;
}

static void add_time(GHashTable *times, const void *key, double ns)
{
    if (!g_hash_table_contains(times, key))
        g_hash_table_insert(times, (void *)key, g_new0(double, 1));
    *(double *)g_hash_table_lookup(times, key) += ns;
}

static void add_waiter(Search *search, const Sample *sample)
{
    const Frame *locker = locker_of(sample);
    g_hash_table_add(search->locks, (void *)sample->wait->object);
    if (locker && g_hash_table_size(search->lockers) < MAX_LOCKERS)
        g_hash_table_add(search->lockers, (void *)locker);
}

static void add_goroutines(Search *search, const Coroutines *coroutines, int64_t from_ns)
{
    for (unsigned i = 0; i < coroutines->spans->len; i++) {
        const CoroutineSpan *span = coroutine_span(coroutines, i);
        const Sample *sample = span->change->sample;
        int64_t ns = MIN(span->until_ns, coroutines->last_ns) - MAX(span->change->time_ns, from_ns);
        bool is_waiter = sample->wait && wait_kind_is_lock(sample->wait->kind) &&
                         g_hash_table_contains(search->locks, sample->wait->object);
        if (ns >= 0 && !is_waiter)
            add_time(search->times, sample, (double)ns);
    }
}

static void add_threads(Search *search, const FindingContext *context, pid_t pid, int64_t from_ns)
{
    const Profile *profile = context->profile;
    unsigned first = profile_snapshots_before(profile, from_ns);
    for (unsigned t = 0; t < profile->threads->len; t++) {
        const Thread *thread = profile->threads->pdata[t];
        for (unsigned s = 0; thread->pid == pid && s < thread->spans->len; s++) {
            Span span = g_array_index(thread->spans, Span, s);
            unsigned end = span.first + span.count, start = MAX(span.first, first);
            if (start < end)
                add_time(search->times, span.sample,
                         (double)profile_span_weight(profile, &(Span){start, end - start, NULL}));
        }
    }
}

static GoHolder choose(const Search *search, double min_ns)
{
    g_autoptr(GHashTable) by_function = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, search->times);
    for (void *sample, *ns; g_hash_table_iter_next(&iterator, &sample, &ns);) {
        const Frame *frame = go_locked_frame(sample);
        if (frame && may_hold_awaited_lock(search, frame)) {
            add_time(by_function, frame->function, *(double *)ns);
            g_ptr_array_add(samples, sample);
        }
    }
    GoHolder best = {0};
    double most[2] = {min_ns, -1};
    for (unsigned i = 0; i < samples->len; i++) {
        const Frame *frame = go_locked_frame(samples->pdata[i]);
        double ns[] = {*(double *)g_hash_table_lookup(by_function, frame->function),
                       *(double *)g_hash_table_lookup(search->times, samples->pdata[i])};
        if (ns[0] > most[0] || (ns[0] == most[0] && ns[1] > most[1])) {
            best = (GoHolder){frame, samples->pdata[i]};
            memcpy(most, ns, sizeof most);
        }
    }
    return best;
}

GoHolder go_find_holder(const FindingContext *context, const Coroutines *coroutines,
                        const GPtrArray *waiters, int64_t from_ns, double min_share)
{
    g_autoptr(GHashTable) lockers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) locks = g_hash_table_new(NULL, NULL), seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) times = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Search search = {lockers, locks, times};
    for (unsigned i = 0; i < waiters->len; i++) {
        const Sample *sample = ((const CoroutineSpan *)waiters->pdata[i])->change->sample;
        if (g_hash_table_add(seen, (void *)sample))
            add_waiter(&search, sample);
    }
    add_goroutines(&search, coroutines, from_ns);
    add_threads(&search, context, coroutines->log->pid, from_ns);
    return choose(&search, min_share * (double)(coroutines->last_ns - from_ns));
}

void append_go_holder(GString *text, const Report *report, GoHolder holder)
{
    if (!holder.frame)
        return;
    const Sample *sample = holder.sample;
    Site site = goroutine_site(report, sample);
    g_string_append(text,
                    " Go does not record who holds a lock, but a goroutine is past a Lock in ");
    append_and_free(
        text, describe_site(site.frame == holder.frame ? site : (Site){.frame = holder.frame}));
    if (site.frame && site.frame->location != holder.frame->location) {
        append_and_free(g_string_append(text, " (on its stack is "), describe_site(site));
        g_string_append_c(text, ')');
    }
    g_string_append(text, ", where it is ");
    if (g_str_equal(sample->thread_name, COROUTINE_NAME))
        append_and_free(text, describe_coroutine_activity(&(CoroutineGroup){
                                  .first = &(CoroutineChange){.sample = sample}}));
    else
        append_and_free(text, describe_activity(sample));
    g_string_append_c(text, '.');
}
