/*
 * The finding "Hot spot": where time on a CPU goes.
 *
 * Each sample votes for the innermost of the user's lines on its stack, or failing that functions,
 * that has a large share of the running time. So a cost that is spread over many small callees is
 * charged to the call above them. A hot spot that lies inside another one is a part of its finding.
 */
#include "analysis/interpreters.h"
#include "analysis/java.h"
#include "analysis/node.h"
#include "findings/hotspot_text.h"

#define MIN_LARGE_SHARE 0.2 /* of the running time */
/* If a smaller share of a place's samples vote for it, it is only a caller of other hot spots. */
#define MIN_VOTE_SHARE 0.7
#define NEGLIGIBLE_SHARE 0.03 /* of all the time; applies only if there are other findings */
#define MAJORITY 0.5
#define NEARLY_ALL 0.8
#define MIN_CPUS_OF_RUNTIME 0.1

/* A line or a function. */
typedef struct {
    char *key;
    bool is_line;
    const Frame *frame;
    /* Samples that include it, that vote for it, and that both vote for it and blame it. */
    Amount total, votes, blamed;
    const void *last_counted;
    bool has_hot_line; /* of a function */
} Place;

typedef struct {
    FindingContext *context;
    SpanSet *running;
    uint64_t running_snapshots;
    GPtrArray *places;
    GHashTable *by_key, *lines, *functions; /* Place; the last two by Frame */
} Search;

static void place_free(void *data)
{
    g_free(((Place *)data)->key);
    g_free(data);
}

static Place *place_of(Search *search, const Frame *frame, bool is_line)
{
    is_line &=
        frame->line > 0 && !frame->location->is_approximate && !frame_interpreted_language(frame);
    GHashTable *by_frame = is_line ? search->lines : search->functions;
    Place *place = g_hash_table_lookup(by_frame, frame);
    if (place)
        return place;
    g_autofree char *key = is_line ? line_key(frame) : function_key(frame);
    place = g_hash_table_lookup(search->by_key, key);
    if (!place) {
        place = g_new(Place, 1);
        *place = (Place){.key = g_steal_pointer(&key), .is_line = is_line, .frame = frame};
        g_ptr_array_add(search->places, place);
        g_hash_table_insert(search->by_key, place->key, place);
    }
    g_hash_table_insert(by_frame, (void *)frame, place);
    return place;
}

static GArray *sites_of(const Search *search, const SpanSet *stack)
{
    return hotspot_sites(search->context, span_set_at(stack, 0)->span.sample);
}

static void count_totals(Search *search, const SpanSet *stack)
{
    g_autoptr(GArray) sites = sites_of(search, stack);
    for (unsigned i = 0; i < 2 * sites->len; i++) {
        Place *place = place_of(search, g_array_index(sites, Site, i / 2).frame, i % 2 == 0);
        if (place->last_counted != stack)
            amount_add(&place->total, stack->amount);
        place->last_counted = stack;
    }
}

static bool is_large(const Search *search, Amount amount)
{
    Share share = share_of_amount(amount, search->running->amount, search->running_snapshots);
    return share.value >= MIN_LARGE_SHARE && share.low >= MIN_LOWER_BOUND &&
           amount_evidence(amount) >= MIN_SNAPSHOTS;
}

static void vote(Search *search, const SpanSet *stack)
{
    g_autoptr(GArray) sites = sites_of(search, stack);
    for (unsigned i = 0; i < sites->len; i++) {
        const Frame *frame = g_array_index(sites, Site, i).frame;
        Place *line = place_of(search, frame, true), *function = place_of(search, frame, false);
        Place *place = is_large(search, line->total) ? line : function;
        if (!is_large(search, place->total) || (frame_is_main(frame) && !place->is_line))
            continue;
        amount_add(&place->votes, stack->amount);
        if (i == 0)
            amount_add(&place->blamed, stack->amount);
        return;
    }
}

/* Whether its own work is large, however much of its time is in other hot spots that it calls. */
static bool works_itself(const Search *search, const Place *place)
{
    if (place->is_line)
        return is_large(search, place->blamed);
    return is_large(search, place->votes) && !place->has_hot_line &&
           (amount_share(place->blamed, place->votes) >= MAJORITY ||
            frame_interpreted_language(place->frame));
}

static bool is_hotspot(const Search *search, const Place *place)
{
    return is_large(search, place->total) &&
           (amount_share(place->votes, place->total) >= MIN_VOTE_SHARE ||
            works_itself(search, place));
}

static void mark_hot_lines(Search *search)
{
    for (unsigned i = 0; i < search->places->len; i++) {
        const Place *place = search->places->pdata[i];
        if (place->is_line && is_hotspot(search, place))
            place_of(search, place->frame, false)->has_hot_line = true;
    }
}

typedef struct {
    const FindingContext *context;
    const Hotspot *hotspot;
} Probe;

static char *key_if_in_hotspot(const Sample *sample, void *data)
{
    const Probe *probe = data;
    return hotspot_site_in(probe->context, probe->hotspot, sample).frame ? g_strdup("") : NULL;
}

static SpanSet *spans_in(const FindingContext *context, const Hotspot *hotspot,
                         const SpanSet *spans)
{
    return span_set_largest(spans, key_if_in_hotspot, &(Probe){context, hotspot});
}

static void hotspot_free(void *data)
{
    Hotspot *hotspot = data;
    span_set_free(hotspot->spans);
    g_ptr_array_unref(hotspot->parts);
    g_free(hotspot);
}

static int by_size(const void *left, const void *right)
{
    int64_t a = (*(const Hotspot *const *)left)->spans->amount.weight;
    int64_t b = (*(const Hotspot *const *)right)->spans->amount.weight;
    return (a < b) - (a > b);
}

/* Returns a new array of the hot spots that are worth reporting, largest first. */
static GPtrArray *list_hotspots(const Search *search)
{
    const FindingContext *context = search->context;
    GPtrArray *hotspots = g_ptr_array_new_with_free_func(hotspot_free);
    for (unsigned i = 0; i < search->places->len; i++) {
        const Place *place = search->places->pdata[i];
        if (!is_hotspot(search, place))
            continue;
        Hotspot *hotspot = g_new(Hotspot, 1);
        *hotspot = (Hotspot){place->frame, place->is_line,
                             amount_share(place->blamed, place->total) < MAJORITY, NULL,
                             g_ptr_array_new()};
        hotspot->spans = spans_in(context, hotspot, search->running);
        bool is_negligible = context->findings->len > 0 &&
                             context_share(context, hotspot->spans).value < NEGLIGIBLE_SHARE;
        if (is_negligible || span_set_count_snapshots(hotspot->spans) < MIN_SNAPSHOTS)
            hotspot_free(hotspot);
        else
            g_ptr_array_add(hotspots, hotspot);
    }
    g_ptr_array_sort(hotspots, by_size);
    return hotspots;
}

/* The first of the `outer` hot spots that holds nearly all of `hotspot`; or NULL. */
static Hotspot *find_holder(const FindingContext *context, const GPtrArray *outer,
                            const Hotspot *hotspot)
{
    for (unsigned i = 0; i < outer->len; i++) {
        g_autoptr(SpanSet) shared = spans_in(context, outer->pdata[i], hotspot->spans);
        if (amount_share(shared->amount, hotspot->spans->amount) >= NEARLY_ALL)
            return outer->pdata[i];
    }
    return NULL;
}

static void report_hotspots(const Search *search)
{
    g_autoptr(GPtrArray) hotspots = list_hotspots(search);
    g_autoptr(GPtrArray) outer = g_ptr_array_new();
    for (unsigned i = 0; i < hotspots->len; i++) {
        Hotspot *holder = find_holder(search->context, outer, hotspots->pdata[i]);
        g_ptr_array_add(holder ? holder->parts : outer, hotspots->pdata[i]);
    }
    for (unsigned i = 0; i < outer->len; i++)
        report_hotspot(search->context, outer->pdata[i]);
}

static char *key_by_stack(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return g_strdup_printf("%p", (const void *)sample->stack);
}

static char *key_if_in_vm(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample_is_java(sample) || sample_is_javascript(sample) ? g_strdup("") : NULL;
}

void find_hotspots(FindingContext *context)
{
    g_autoptr(SpanSet) running = span_set_largest(context->unexplained, key_if_on_cpu, NULL);
    /* Go, Java and Node spread timers and wake-ups over many threads, so few count as idle. */
    if ((double)running->amount.weight <
            MIN_CPUS_OF_RUNTIME * (double)profile_weight(context->profile) &&
        (context->report->coroutines->len == context->report->process_count ||
         share_with_key(running, key_if_in_vm) > MAJORITY))
        return;
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(place_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    Search search = {context, running,  span_set_count_snapshots(running), places, by_key,
                     lines,   functions};
    g_autoptr(GPtrArray) stacks = span_set_split(running, key_by_stack, NULL);
    for (unsigned i = 0; i < stacks->len; i++)
        count_totals(&search, stacks->pdata[i]);
    for (unsigned i = 0; i < stacks->len; i++)
        vote(&search, stacks->pdata[i]);
    mark_hot_lines(&search);
    report_hotspots(&search);
}
