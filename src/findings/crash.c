/* The finding for a crash, and those for the waits for locks in a core file. */
#include "analysis/descriptions.h"
#include "analysis/frame_filter.h"
#include "analysis/interpreters.h"
#include "findings/context.h"

enum {
    CRASH_RANK = 1000,
};

/* Names the innermost call too, however far that is from the user's line. */
static void append_place(FindingContext *context, GString *text, const Sample *sample)
{
    Site site = blamed_site(context->attribution, sample);
    g_autoptr(GPtrArray) frames = filtered_frames(sample);
    if (frames->len > 1 && frames->pdata[0] != site.frame && frames->pdata[1] != site.frame) {
        const Frame *innermost = frames->pdata[0];
        bool is_users = frame_is_users(context->attribution, site.frame);
        append_and_free(text, describe_site((Site){.frame = innermost}));
        g_string_append(text, is_users ? ", under " : ", called from ");
        if (!is_users)
            site = (Site){.frame = frames->pdata[1]};
        else if (g_strcmp0(site.via, innermost->function->name) == 0)
            site.via = NULL;
    }
    append_and_free(text, describe_site(site));
}

static bool is_in_allocator(const Sample *sample)
{
    static const char *const names[] = {"malloc", "calloc", "realloc", "free", NULL};
    g_autoptr(GPtrArray) frames = filtered_frames(sample);
    return frames->len > 0 &&
           g_strv_contains(names, ((const Frame *)frames->pdata[0])->function->name);
}

/* Other signals come from outside, and find a thread anywhere. */
static bool is_own_fault(const char *signal)
{
    return g_str_has_prefix(signal, "SIGSEGV") || g_str_has_prefix(signal, "SIGABRT");
}

static void append_next_step(const Profile *profile, GString *text, const Sample *sample)
{
    const Frame *loop = sample_opaque_loop(sample);
    if (sample->stack_end == STACK_TOO_DEEP)
        g_string_append(text, " Look for a recursion that does not end.");
    else if (is_own_fault(profile->fatal_signal) && is_in_allocator(sample))
        g_string_append(text, " That suggests a bad pointer or earlier damage to the heap: run it "
                              "under valgrind or AddressSanitizer.");
    else if (loop && g_str_equal(frame_interpreted_language(loop), "Python"))
        g_string_append(text,
                        " To see the Python line, run it again with `python -X faulthandler`.");
}

static void report_signal(FindingContext *context, const Thread *thread)
{
    g_autoptr(SpanSet) spans = span_set_new(context->profile);
    span_set_add_thread(spans, thread);
    const Sample *sample = span_set_at(spans, 0)->span.sample;
    GString *text = g_string_new(NULL);
    append_and_free(text, describe_thread(thread, sample));
    g_string_append_printf(text, " got %s in ", context->profile->fatal_signal);
    append_place(context, text, sample);
    g_string_append(text, sample->stack_end == STACK_TOO_DEEP
                              ? ", on a stack so deep that it may have overflowed."
                              : ".");
    append_next_step(context->profile, text, sample);
    context_add(context, "crash", "Fatal signal", spans, text)->rank = CRASH_RANK;
}

static char *key_by_lock(const Sample *sample, void *data G_GNUC_UNUSED)
{
    const Wait *wait = sample->wait;
    return wait && wait_kind_is_lock(wait->kind) ? g_strdup_printf("%p", (const void *)wait->object)
                                                 : NULL;
}

static void report_lock(FindingContext *context, const SpanSet *waiting)
{
    GString *text = g_string_new(NULL);
    append_thread_span(context, text, span_set_at(waiting, 0));
    if (waiting->items->len > 1)
        g_string_append_printf(text, ", and %u in all wait for it", waiting->items->len);
    context_add(context, "contention", "Lock wait", waiting, g_string_append_c(text, '.'));
}

void find_crash(FindingContext *context)
{
    const Thread *thread = report_find_thread(context->report, 0, context->profile->fatal_tid);
    if (context->profile->fatal_signal && thread)
        report_signal(context, thread);
    g_autoptr(GPtrArray) locks = span_set_split(context->unexplained, key_by_lock, NULL);
    for (unsigned i = 0; i < MIN(locks->len, (unsigned)MAX_FINDINGS); i++)
        report_lock(context, locks->pdata[i]);
    if (context->findings->len > 0)
        return;
    g_autoptr(SpanSet) none = span_set_new(context->profile);
    context_add(
        context, "few_samples", "One instant", none,
        g_string_new("the core has no fatal signal, deadlock or wait for a lock. To see where time "
                     "goes, sample the live process with `stackshot -p PID`."));
}

void find_live_crash(FindingContext *context)
{
    const Profile *profile = context->profile;
    if (!profile->fatal_signal)
        return;
    g_autoptr(SpanSet) none = span_set_new(profile);
    GString *text = g_string_new(NULL);
    g_string_printf(
        text, "process %d crashed with %s. If it left a core, `stackshot core CORE` shows where.",
        profile->pid, profile->fatal_signal);
    Finding *finding = context_add(context, "crash", "Fatal signal", none, text);
    finding->rank = CRASH_RANK;
    g_array_append_val(finding->tids, profile->fatal_tid);
}
