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
        .interned = interned_new(),
    };
    return profile;
}

void profile_free(Profile *profile)
{
    g_array_unref(profile->snapshots);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->notes);
    interned_free(profile->interned);
    g_free(profile);
}

Thread *profile_add_thread(Profile *profile, pid_t pid, pid_t tid)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){pid, tid, g_array_new(false, false, sizeof(Span)), 0};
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

void profile_add_snapshot(Profile *profile, Snapshot snapshot)
{
    snapshot.covered_ns = weight_before(profile, profile->snapshots->len) + snapshot.weight_ns;
    g_array_append_val(profile->snapshots, snapshot);
}

static void extend_spans(GArray *spans, unsigned snapshot, const Sample *sample)
{
    Span *last = spans->len > 0 ? &g_array_index(spans, Span, spans->len - 1) : NULL;
    if (last && last->sample == sample && last->first + last->count == snapshot) {
        last->count++;
        return;
    }
    Span span = {snapshot, 1, sample};
    g_array_append_val(spans, span);
}

void profile_add_sample(Profile *profile, Thread *thread, const Sample *sample)
{
    extend_spans(thread->spans, profile->snapshots->len - 1, sample);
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

static void keep_spans(Thread *thread, const GArray *indexes)
{
    GArray *spans = g_array_new(false, false, sizeof(Span));
    unsigned still_since = thread->still_since;
    thread->still_since = 0;
    for (unsigned i = 0; i < indexes->len; i++) {
        thread->still_since += g_array_index(indexes, unsigned, i) < still_since;
        const Sample *sample = thread_sample_at(thread, g_array_index(indexes, unsigned, i));
        if (sample)
            extend_spans(spans, i, sample);
    }
    g_array_unref(thread->spans);
    thread->spans = spans;
}

void profile_keep_snapshots(Profile *profile, const GArray *indexes)
{
    int64_t whole_weight = weight_before(profile, profile->snapshots->len);
    g_autoptr(GArray) snapshots = profile->snapshots;
    profile->snapshots = g_array_new(false, false, sizeof(Snapshot));
    for (unsigned i = 0; i < indexes->len; i++) {
        Snapshot kept = g_array_index(snapshots, Snapshot, g_array_index(indexes, unsigned, i));
        kept.weight_ns = whole_weight / indexes->len;
        profile_add_snapshot(profile, kept);
    }

    g_autoptr(GPtrArray) threads = profile->threads;
    profile->threads = g_ptr_array_new_with_free_func(thread_free);
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        keep_spans(thread, indexes);
        if (thread->spans->len > 0)
            g_ptr_array_add(profile->threads, g_steal_pointer(&threads->pdata[i]));
    }
}

int64_t profile_span_weight(const Profile *profile, const Span *span)
{
    return weight_before(profile, span->first + span->count) - weight_before(profile, span->first);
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
