#include "analysis/inquiry.h"

#include <math.h>

#include "analysis/phrases.h"

#define LEAST_SHARE 0.1

Share inquiry_share(const Inquiry *inquiry, const Evidence *evidence)
{
    return share_with_interval(amount_share(evidence->amount, inquiry->whole), inquiry->trials);
}

bool inquiry_is_large(const Inquiry *inquiry, const Evidence *evidence)
{
    Share share = inquiry_share(inquiry, evidence);
    return share.value >= LEAST_SHARE && share.low >= LEAST_LOWER_BOUND &&
           evidence_count_snapshots(evidence) >= LEAST_SNAPSHOTS;
}

bool inquiry_holds_up_a_thread(const Inquiry *inquiry, const Evidence *evidence)
{
    uint64_t least = MAX((inquiry->profile->snapshots->len + 1) / 2, (unsigned)LEAST_SNAPSHOTS);
    if (evidence->amount.samples < least)
        return false;
    g_autoptr(GPtrArray) threads = evidence_split_by_thread(evidence);
    return ((const Evidence *)threads->pdata[0])->amount.samples >= least;
}

static int by_id(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

static GArray *tids_of(const Evidence *evidence)
{
    GArray *tids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < evidence->sightings->len; i++) {
        const Thread *thread = evidence_at(evidence, i)->thread;
        if (g_hash_table_add(seen, (void *)thread))
            g_array_append_val(tids, thread->tid);
    }
    g_array_sort(tids, by_id);
    return tids;
}

Finding *inquiry_add(Inquiry *inquiry, const char *kind, const char *title,
                     const Evidence *evidence, GString *text)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){
        .kind = kind,
        .title = title,
        .text = g_string_free(text, false),
        .site = inquiry_usual_site(inquiry, evidence).frame,
        .share = inquiry_share(inquiry, evidence),
        .tids = tids_of(evidence),
        .behind = g_array_new(false, false, sizeof(pid_t)),
        .snapshots = evidence_snapshots(evidence),
    };
    finding->rank = finding->share.value;
    g_ptr_array_add(inquiry->findings, finding);
    return finding;
}

static guint sighting_hash(const void *key)
{
    const Sighting *sighting = key;
    return g_direct_hash(sighting->thread) * 31 + sighting->span.first;
}

static gboolean sighting_equal(const void *left, const void *right)
{
    const Sighting *a = left, *b = right;
    return a->thread == b->thread && a->span.first == b->span.first;
}

void inquiry_claim(Inquiry *inquiry, const Evidence *evidence)
{
    g_autoptr(GHashTable) claimed = g_hash_table_new(sighting_hash, sighting_equal);
    for (unsigned i = 0; i < evidence->sightings->len; i++)
        g_hash_table_add(claimed, (void *)evidence_at(evidence, i));
    g_autoptr(Evidence) before = inquiry->unexplained;
    inquiry->unexplained = evidence_new(inquiry->profile);
    for (unsigned i = 0; i < before->sightings->len; i++)
        if (!g_hash_table_contains(claimed, evidence_at(before, i)))
            evidence_add(inquiry->unexplained, *evidence_at(before, i));
}

char *key_by_line(const Sample *sample, void *inquiry)
{
    return line_key(blamed_site(((Inquiry *)inquiry)->attribution, sample).frame);
}

char *key_by_function(const Sample *sample, void *inquiry)
{
    return function_key(blamed_site(((Inquiry *)inquiry)->attribution, sample).frame);
}

char *key_if_running(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    return sample->state == THREAD_RUNNING ? g_strdup("") : NULL;
}

char *key_if_awaiting_work(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    return sample_awaits_work(sample) ? g_strdup("") : NULL;
}

static char *key_by_via(const Sample *sample, void *inquiry)
{
    const char *via = blamed_site(((Inquiry *)inquiry)->attribution, sample).via;
    return g_strdup(via ? via : "");
}

Site inquiry_usual_site(Inquiry *inquiry, const Evidence *evidence)
{
    g_autoptr(Evidence) at_line = evidence_largest(evidence, key_by_line, inquiry);
    g_autoptr(Evidence) in_call = evidence_largest(at_line, key_by_via, inquiry);
    if (in_call->sightings->len == 0)
        return (Site){0};
    Site site = blamed_site(inquiry->attribution, evidence_at(in_call, 0)->span.sample);
    return (Site){site.frame,
                  amount_share(in_call->amount, at_line->amount) > 0.5 ? site.via : NULL};
}

void append_phrase(GString *text, char *phrase)
{
    g_string_append(text, phrase);
    g_free(phrase);
}

void append_sighting(Inquiry *inquiry, GString *text, const Sighting *sighting)
{
    const Sample *sample = sighting->span.sample;
    append_phrase(text, thread_phrase(sighting->thread, sample));
    g_string_append(text, " is in ");
    append_phrase(text, site_phrase(blamed_site(inquiry->attribution, sample)));
    g_string_append(text, ": ");
    append_phrase(text, situation_phrase(sample, sighting->thread->pid));
}

/* Rounding must not turn "some" into "none" or "all", nor narrow the interval. */
void append_share(GString *text, Share share)
{
    double percent = 100 * share.value;
    if (share.value > 0 && percent <= 0.5)
        g_string_append(text, "under 1%");
    else if (share.value < 1 && percent >= 99.5)
        g_string_append(text, "over 99%");
    else
        g_string_append_printf(text, "%.0f%%", percent);
    g_string_append_printf(text, " of the time (%.0f-%.0f%%)", floor(100 * share.low),
                           ceil(100 * share.high));
}
