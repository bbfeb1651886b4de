/* Time in garbage collections, of whatever collector. */
#include <inttypes.h>
#include <string.h>

#include "analysis/inquiry.h"
#include "analysis/phrases.h"

/* Every thread stops for one. */
#define COLLECTION_WEIGHT 2
#define LEAST_SHARE 0.05

static char *key_if_collecting(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->collection ? g_strdup("") : NULL;
}

static char *key_by_generation(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->collection > COLLECTION_SOME ? g_strdup(collections.names[sample->collection])
                                                : NULL;
}

static char *key_if_stopped_for_one(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->wait && sample->wait->kind == WAIT_COLLECTOR ? g_strdup("") : NULL;
}

static void append_generations(GString *text, const Profile *profile, const Evidence *collecting)
{
    g_autoptr(Evidence) usual = evidence_largest(collecting, key_by_generation, NULL);
    if (usual->sightings->len > 0)
        g_string_append_printf(text, ", most of it on the %s generation",
                               collections.names[evidence_at(usual, 0)->span.sample->collection]);
    if (profile->young_collections || profile->old_collections)
        g_string_append_printf(text, " (%" PRIu64 " young and %" PRIu64 " old collections)",
                               profile->young_collections, profile->old_collections);
}

static void append_cause(Inquiry *inquiry, GString *text, const Evidence *usual, Amount all)
{
    Site site = inquiry_usual_site(inquiry, usual);
    bool was_asked_for = site.via && strstr(site.via, "GC:") && strstr(site.via, "Collect");
    if (usual->amount.samples < LEAST_SNAPSHOTS) {
        g_string_append(text, ". To see who allocates, run `stackshot alloc`.");
        return;
    }
    g_string_append(text, ". It was set off by ");
    append_phrase(text, site_phrase(site));
    g_string_append_printf(text, " in %" PRIu64 " of %" PRIu64 " snapshots: %s.",
                           usual->amount.samples, all.samples,
                           was_asked_for ? "do not ask for it there" : "allocate less there");
}

void find_collections(Inquiry *inquiry)
{
    const Profile *profile = inquiry->profile;
    g_autoptr(Evidence) collecting =
        evidence_largest(inquiry->unexplained, key_if_collecting, NULL);
    g_autoptr(Evidence) stopped =
        evidence_largest(inquiry->unexplained, key_if_stopped_for_one, NULL);
    Amount wall = amount_of_span(profile, &(Span){.count = profile->snapshots->len});
    Share share =
        share_with_interval(amount_share(collecting->amount, wall), profile_trials(profile));
    if (share.value < LEAST_SHARE || evidence_count_snapshots(collecting) < LEAST_SNAPSHOTS)
        return;
    GString *text = g_string_new("the program is stopped for ");
    append_share(text, share);
    append_generations(text, profile, collecting);
    g_autoptr(Evidence) usual = evidence_largest(collecting, key_by_line, inquiry);
    append_cause(inquiry, text, usual, collecting->amount);
    Finding *finding = inquiry_add(inquiry, "gc", "Garbage collection", collecting, text);
    finding->share = share;
    finding->rank = share.value * COLLECTION_WEIGHT;
    inquiry_claim(inquiry, collecting);
    inquiry_claim(inquiry, stopped);
}
