#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

#include "profile/intern.h"

static void thread_free(void *data)
{
    Thread *thread = data;
    if (!thread)
        return;
    g_array_unref(thread->spans);
    g_free(thread);
}

Profile *profile_new(void)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .snapshots = g_array_new(false, false, sizeof(Snapshot)),
        .threads = g_ptr_array_new_with_free_func(thread_free),
        .notes = g_ptr_array_new(),
        .call_counts = g_array_new(false, false, sizeof(CallCount)),
        .part_count = 1,
        .seed = g_random_int(),
        .interned = interned_new(),
    };
    return profile;
}

void profile_free(Profile *profile)
{
    g_array_unref(profile->snapshots);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->notes);
    g_array_unref(profile->call_counts);
    interned_free(profile->interned);
    g_free(profile);
}

const Location *profile_add_label(Profile *profile, const char *name, const char *module)
{
    Location *location = profile_add_location(profile, 0, module, 0, UNWOUND_BY_CFI);
    const Function *function = profile_function(profile, (Function){name, module, NULL, true});
    profile_add_frame(profile, location, (Frame){.function = function});
    return location;
}

Thread *profile_add_thread(Profile *profile, pid_t pid, pid_t tid)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.pid = pid, .tid = tid, .spans = g_array_new(false, false, sizeof(Span))};
    g_ptr_array_add(profile->threads, thread);
    return thread;
}

const Snapshot *profile_snapshot(const Profile *profile, unsigned index)
{
    return &g_array_index(profile->snapshots, Snapshot, index);
}

static int64_t weight_before(const Profile *profile, unsigned index)
{
    return index > 0 ? profile_snapshot(profile, index - 1)->covered_ns : 0;
}

static int64_t count_before(const Profile *profile, unsigned index)
{
    return index > 0 ? profile_snapshot(profile, index - 1)->counted : 0;
}

void profile_add_snapshot(Profile *profile, Snapshot snapshot)
{
    snapshot.count = MAX(snapshot.count, 1);
    snapshot.counted = count_before(profile, profile->snapshots->len) + snapshot.count;
    snapshot.covered_ns = weight_before(profile, profile->snapshots->len) + snapshot.weight_ns;
    g_array_append_val(profile->snapshots, snapshot);
}

void thread_add_span(Thread *thread, Span span)
{
    GArray *spans = thread->spans;
    Span *last = spans->len > 0 ? &g_array_index(spans, Span, spans->len - 1) : NULL;
    if (last && last->sample == span.sample && last->first + last->count == span.first)
        last->count += span.count;
    else
        g_array_append_val(spans, span);
}

void profile_add_sample(Profile *profile, Thread *thread, const Sample *sample)
{
    thread_add_span(thread, (Span){profile->snapshots->len - 1, 1, sample});
}

void profile_add_note(Profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *note = profile_string(profile, text);
    if (!g_ptr_array_find(profile->notes, note, NULL))
        g_ptr_array_add(profile->notes, (void *)note);
}

/* `ranks` has, for each snapshot and for the end, how many of those before it are kept. */
static void keep_spans(Thread *thread, const unsigned *ranks)
{
    g_autoptr(GArray) spans = thread->spans;
    thread->spans = g_array_new(false, false, sizeof(Span));
    thread->still_since = ranks[thread->still_since];
    for (unsigned i = 0; i < spans->len; i++) {
        Span span = g_array_index(spans, Span, i);
        span = (Span){ranks[span.first], ranks[span.first + span.count] - ranks[span.first],
                      span.sample};
        if (span.count > 0)
            thread_add_span(thread, span);
    }
}

static int by_appearance(const void *left, const void *right)
{
    const Thread *a = *(void *const *)left, *b = *(void *const *)right;
    return (int)g_array_index(a->spans, Span, 0).first -
           (int)g_array_index(b->spans, Span, 0).first;
}

void profile_sort_threads(Profile *profile)
{
    g_ptr_array_sort(profile->threads, by_appearance);
}

bool profile_can_merge(const Profile *profile, Origin origin, Unit unit)
{
    return unit == profile->unit && origin != ORIGIN_CORE && profile->origin != ORIGIN_CORE &&
           (origin == ORIGIN_FOLDED) == (profile->origin == ORIGIN_FOLDED) &&
           (origin == ORIGIN_CENSUS) == (profile->origin == ORIGIN_CENSUS);
}

bool profile_has_moments(const Profile *profile)
{
    return profile->origin != ORIGIN_FOLDED && profile->unit != UNIT_BYTES;
}

bool profile_is_estimated(const Profile *profile)
{
    for (unsigned i = 0; i < profile->snapshots->len; i++)
        if (profile_snapshot(profile, i)->estimated)
            return true;
    return false;
}

/* A `weight_ns` of 0 leaves each its own. */
static void keep(Profile *profile, const GArray *indexes, int64_t weight_ns)
{
    g_autoptr(GArray) snapshots = profile->snapshots;
    g_autofree unsigned *ranks = g_new0(unsigned, snapshots->len + 1);
    profile->snapshots = g_array_new(false, false, sizeof(Snapshot));
    for (unsigned i = 0, kept = 0; i < snapshots->len; ranks[++i] = kept) {
        if (kept == indexes->len || g_array_index(indexes, unsigned, kept) != i)
            continue;
        Snapshot snapshot = g_array_index(snapshots, Snapshot, i);
        snapshot.weight_ns = weight_ns ? weight_ns : snapshot.weight_ns;
        profile_add_snapshot(profile, snapshot);
        kept++;
    }

    g_autoptr(GPtrArray) threads = profile->threads;
    profile->threads = g_ptr_array_new_with_free_func(thread_free);
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        keep_spans(thread, ranks);
        if (thread->spans->len > 0)
            g_ptr_array_add(profile->threads, g_steal_pointer(&threads->pdata[i]));
    }
    profile_sort_threads(profile);
}

void profile_keep_snapshots(Profile *profile, const GArray *indexes)
{
    keep(profile, indexes, profile_weight(profile) / indexes->len);
}

void profile_keep_window(Profile *profile, int64_t from_ns, int64_t to_ns)
{
    g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < profile->snapshots->len; i++)
        if (profile_snapshot(profile, i)->time_ns >= from_ns &&
            profile_snapshot(profile, i)->time_ns <= to_ns)
            g_array_append_val(indexes, i);
    keep(profile, indexes, 0);
    profile->target_ended = false;
    profile->young_collections = profile->old_collections = 0;
    if (profile->call_counts->len > 0)
        profile_add_note(profile,
                         "Calls were counted over the whole run, so a part of it has no counts.");
    g_array_set_size(profile->call_counts, 0);
    profile->duration_ns = MAX(MIN(to_ns, profile->duration_ns) - from_ns, 0);
}

int64_t profile_span_count(const Profile *profile, const Span *span)
{
    return count_before(profile, span->first + span->count) - count_before(profile, span->first);
}

uint64_t profile_span_trials(const Profile *profile, const Span *span)
{
    return profile->origin == ORIGIN_FOLDED ? (uint64_t)profile_span_count(profile, span)
                                            : span->count;
}

uint64_t profile_trials(const Profile *profile)
{
    return profile_span_trials(profile, &(Span){.count = profile->snapshots->len});
}

int64_t profile_span_weight(const Profile *profile, const Span *span)
{
    return weight_before(profile, span->first + span->count) - weight_before(profile, span->first);
}

int64_t profile_weight(const Profile *profile)
{
    return weight_before(profile, profile->snapshots->len);
}

static int compare_snapshot_to_span(const void *key, const void *element)
{
    unsigned snapshot = *(const unsigned *)key;
    const Span *span = element;
    return snapshot < span->first ? -1 : snapshot >= span->first + span->count;
}

const Sample *thread_sample_at(const Thread *thread, unsigned snapshot)
{
    if (thread->spans->len == 0)
        return NULL;
    const Span *span = bsearch(&snapshot, thread->spans->data, thread->spans->len, sizeof(Span),
                               compare_snapshot_to_span);
    return span ? span->sample : NULL;
}

bool sample_awaits_work(const Sample *sample)
{
    return sample->wait && wait_kind_is_for_work(sample->wait->kind);
}

GPtrArray *stack_frames(const Stack *stack)
{
    GPtrArray *frames = g_ptr_array_new();
    for (; stack; stack = stack->caller)
        for (unsigned i = 0; i < stack->location->frames->len; i++)
            g_ptr_array_add(frames, &g_array_index(stack->location->frames, Frame, i));
    return frames;
}

static void free_list(void *list)
{
    if (list)
        g_ptr_array_unref(list);
}

GPtrArray *sample_arguments(const Sample *sample)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func(free_list);
    size_t size = 0, next = 0;
    const Argument *arguments =
        sample->arguments ? g_bytes_get_data(sample->arguments, &size) : NULL;
    unsigned depth = 0;
    for (const Stack *stack = sample->stack; stack; stack = stack->caller, depth++) {
        unsigned first = lists->len;
        g_ptr_array_set_size(lists, (int)(first + stack->location->frames->len));
        for (; arguments && next < size / sizeof *arguments && arguments[next].depth == depth;
             next++) {
            unsigned index = first + arguments[next].call;
            if (index >= lists->len)
                continue;
            if (!lists->pdata[index])
                lists->pdata[index] = g_ptr_array_new();
            g_ptr_array_add(lists->pdata[index], (void *)&arguments[next]);
        }
    }
    return lists;
}

const char *function_module_name(const Function *function)
{
    const char *slash = function->module ? strrchr(function->module, '/') : NULL;
    return slash ? slash + 1 : function->module;
}

bool path_is_packaged(const char *path)
{
    return (g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/")) ||
           g_str_has_prefix(path, "/lib") || g_str_has_prefix(path, "/bin/");
}
