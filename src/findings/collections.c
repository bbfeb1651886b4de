/* The finding "Garbage collection": time in stop-the-world collections, in any runtime. */
#include <inttypes.h>
#include <string.h>

#include "analysis/descriptions.h"
#include "analysis/node.h"
#include "analysis/services.h"
#include "analysis/stack_search.h"
#include "analysis/text.h"
#include "findings/context.h"

/* Raises the rank, since a collection stops every thread. */
#define COLLECTION_RANK_FACTOR 2
#define MIN_SHARE 0.05

static char *key_if_collecting(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->collection >= COLLECTION_SOME ? g_strdup("") : NULL;
}

static char *key_by_generation(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->collection > COLLECTION_SOME ? g_strdup(collections.names[sample->collection])
                                                : NULL;
}

static char *key_if_stopped_by_collector(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->wait && sample->wait->kind == WAIT_COLLECTOR ? g_strdup("") : NULL;
}

static void append_generations(GString *text, const Profile *profile, const SpanSet *collecting)
{
    g_autoptr(SpanSet) most_common = span_set_largest(collecting, key_by_generation, NULL);
    if (most_common->items->len > 0)
        g_string_append_printf(
            text, ", most of it on the %s generation",
            collections.names[span_set_at(most_common, 0)->span.sample->collection]);
    if (profile->young_collections || profile->old_collections)
        g_string_append_printf(text, " (%" PRIu64 " young and %" PRIu64 " old collections)",
                               profile->young_collections, profile->old_collections);
    if (profile->longest_collection_ns)
        append_and_free(g_string_append(text, ". The longest pause took at least "),
                        duration_text(profile->longest_collection_ns));
}

/* In Java the thread that needs the memory waits while the VM's threads collect. */
static char *key_by_allocating_line(const Sample *sample, void *context)
{
    const Wait *wait = sample->wait;
    return wait && !wait->function ? key_by_line(sample, context) : NULL;
}

static void append_java_cause(FindingContext *context, GString *text, const SpanSet *collecting,
                              const SpanSet *stopped)
{
    g_autoptr(SpanSet) at_line = span_set_largest(stopped, key_by_allocating_line, context);
    g_autoptr(SpanSet) generation = span_set_largest(collecting, key_by_generation, NULL);
    bool has_site = span_set_count_snapshots(at_line) >= MIN_SNAPSHOTS;
    bool is_explicit =
        has_site && sample_is_in(span_set_at(at_line, 0)->span.sample, "java.lang.Runtime.gc");
    Site site = context_most_common_site(context, at_line);
    site.via = is_explicit ? site.via : NULL;
    if (has_site)
        append_and_free(g_string_append(text, ". It was most often set off by "),
                        describe_site(site));
    if (is_explicit)
        g_string_append(text, ": do not ask for it there.");
    else if (generation->items->len > 0 &&
             span_set_at(generation, 0)->span.sample->collection == COLLECTION_OLD)
        g_string_append_printf(text,
                               ". The heap is probably nearly full: raise -Xmx, or see what fills "
                               "it with `jcmd %d GC.class_histogram`.",
                               span_set_at(generation, 0)->thread->pid);
    else
        g_string_append(text, ". Allocate less, or raise -Xmx if there is memory to spare.");
}

static void append_cause(FindingContext *context, GString *text, const SpanSet *most_common,
                         Amount all)
{
    Site site = context_most_common_site(context, most_common);
    if (site.frame && site.frame->runtime == RUNTIME_V8 && site.via && !strchr(site.via, '.'))
        site.via = NULL; /* a lock or a wait of the collector's */
    bool is_explicit =
        (site.via && strstr(site.via, "GC:") && strstr(site.via, "Collect")) ||
        (site.frame && site.frame->source && strstr(site.frame->source, "gc.collect("));
    if (most_common->amount.samples < MIN_SNAPSHOTS) {
        g_string_append(text, span_set_count_snapshots(most_common) &&
                                      sample_is_javascript(span_set_at(most_common, 0)->span.sample)
                                  ? ". To see who allocates, start node with --heap-prof."
                                  : ". To see who allocates, run `stackshot alloc`.");
        return;
    }
    g_string_append(text, ". It was set off by ");
    append_and_free(text, describe_site(site));
    g_string_append_printf(text, " in %" PRIu64 " of %" PRIu64 " snapshots: %s.",
                           most_common->amount.samples, all.samples,
                           is_explicit ? "do not ask for it there" : "allocate less there");
}

void find_collections(FindingContext *context)
{
    const Profile *profile = context->profile;
    g_autoptr(SpanSet) collecting = span_set_largest(context->unexplained, key_if_collecting, NULL);
    g_autoptr(SpanSet) stopped =
        span_set_largest(context->unexplained, key_if_stopped_by_collector, NULL);
    Share share = context_wall_share(context, collecting);
    if (share.value < MIN_SHARE || span_set_count_snapshots(collecting) < MIN_SNAPSHOTS)
        return;
    GString *text = g_string_new("the program is stopped for ");
    append_share(text, share);
    append_generations(text, profile, collecting);
    g_autoptr(SpanSet) most_common = span_set_largest(collecting, key_by_line, context);
    if (sample_vm_service(span_set_longest(collecting)->span.sample))
        append_java_cause(context, text, collecting, stopped);
    else
        append_cause(context, text, most_common, collecting->amount);
    Finding *finding = context_add(context, "gc", "Garbage collection", collecting, text);
    finding->share = share;
    finding->rank = share.value * COLLECTION_RANK_FACTOR;
    context_claim(context, collecting);
    context_claim(context, stopped);
}
