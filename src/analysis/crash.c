/* What a core shows, besides deadlocks. */
#include "analysis/inquiry.h"
#include "analysis/phrases.h"

enum {
    CRASH_RANK = 1000,
};

static void report_signal(Inquiry *inquiry, const Thread *thread)
{
    g_autoptr(Evidence) evidence = evidence_new(inquiry->profile);
    evidence_add_thread(evidence, thread);
    const Sample *sample = evidence_at(evidence, 0)->span.sample;
    GString *text = g_string_new(NULL);
    append_phrase(text, thread_phrase(thread, sample));
    g_string_append_printf(text, " got %s in ", inquiry->profile->fatal_signal);
    append_phrase(text, site_phrase(blamed_site(inquiry->attribution, sample)));
    g_string_append(text, sample->stack_end == STACK_TOO_DEEP
                              ? ", on a stack so deep that it may have overflowed."
                              : ".");
    inquiry_add(inquiry, "crash", "Fatal signal", evidence, text)->rank = CRASH_RANK;
}

static char *key_by_lock(const Sample *sample, void *data G_GNUC_UNUSED)
{
    const Wait *wait = sample->wait;
    return wait && wait_kind_is_lock(wait->kind) ? g_strdup_printf("%p", (const void *)wait->object)
                                                 : NULL;
}

static void report_lock(Inquiry *inquiry, const Evidence *waiting)
{
    GString *text = g_string_new(NULL);
    append_sighting(inquiry, text, evidence_at(waiting, 0));
    if (waiting->sightings->len > 1)
        g_string_append_printf(text, ", and %u in all wait for it", waiting->sightings->len);
    inquiry_add(inquiry, "contention", "Lock wait", waiting, g_string_append_c(text, '.'));
}

void find_crash(Inquiry *inquiry)
{
    const Thread *thread = report_find_thread(inquiry->report, 0, inquiry->profile->fatal_tid);
    if (inquiry->profile->fatal_signal && thread)
        report_signal(inquiry, thread);
    g_autoptr(GPtrArray) locks = evidence_split(inquiry->unexplained, key_by_lock, NULL);
    for (unsigned i = 0; i < MIN(locks->len, (unsigned)MOST_FINDINGS); i++)
        report_lock(inquiry, locks->pdata[i]);
    if (inquiry->findings->len > 0)
        return;
    g_autoptr(Evidence) none = evidence_new(inquiry->profile);
    inquiry_add(
        inquiry, "few_samples", "One instant", none,
        g_string_new("the core has no fatal signal, deadlock or wait for a lock. To see where time "
                     "goes, sample the live process with `stackshot -p PID`."));
}
