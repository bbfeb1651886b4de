/*
 * Where running time goes. Each sample votes for the innermost of its own lines, or failing that
 * functions, that is large. So a cost that is spread over many leaves goes to the call above them.
 */
#include <math.h>
#include <string.h>

#include "analysis/inquiry.h"
#include "analysis/phrases.h"

#define LARGE 0.2 /* of the running time */
/* With fewer of its own samples' votes, a place is only the way to other hot spots. */
#define LEAST_VOTES 0.7
#define NEGLIGIBLE 0.03 /* of all the time, when there is something else to tell */
#define MOST 0.5
#define NEARLY_ALL 0.8
#define HIGHEST_USEFUL_BOUND 0.98

enum {
    LEAST_SPREAD = 3,
};

/* A line or a function. */
typedef struct {
    char *key;
    bool is_line;
    const Frame *frame;
    Amount total, votes, blamed;
    const void *last_counted;
} Place;

typedef struct {
    Inquiry *inquiry;
    Evidence *running;
    uint64_t running_snapshots;
    GPtrArray *places;
    GHashTable *by_key, *lines, *functions; /* Place; the last two by Frame */
    const Place *subject;                   /* of the finding that is being written */
    bool has_rivals;
} Search;

static void place_free(void *data)
{
    g_free(((Place *)data)->key);
    g_free(data);
}

static Place *place_of(Search *search, const Frame *frame, bool is_line)
{
    is_line &= frame->line > 0;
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

static GArray *sites_of(const Search *search, const Evidence *stack)
{
    return own_sites(search->inquiry->attribution, evidence_at(stack, 0)->span.sample);
}

static void count_totals(Search *search, const Evidence *stack)
{
    g_autoptr(GArray) sites = sites_of(search, stack);
    for (unsigned i = 0; i < 2 * sites->len; i++) {
        Place *place = place_of(search, g_array_index(sites, Site, i / 2).frame, i % 2 == 0);
        if (place->last_counted != stack)
            amount_add(&place->total, stack->amount);
        place->last_counted = stack;
    }
}

static bool is_main(const Frame *frame)
{
    const char *name = frame->function->name;
    return g_str_equal(name, "main") || g_str_equal(name, "main.main") || strstr(name, ":Main(");
}

static bool is_large(const Search *search, Amount amount)
{
    Share share = share_with_interval(amount_share(amount, search->running->amount),
                                      search->running_snapshots);
    return share.value >= LARGE && share.low >= LEAST_LOWER_BOUND &&
           amount.samples >= LEAST_SNAPSHOTS;
}

static void vote(Search *search, const Evidence *stack)
{
    g_autoptr(GArray) sites = sites_of(search, stack);
    for (unsigned i = 0; i < sites->len; i++) {
        const Frame *frame = g_array_index(sites, Site, i).frame;
        Place *line = place_of(search, frame, true), *function = place_of(search, frame, false);
        Place *place = is_large(search, line->total) ? line : function;
        if (!is_large(search, place->total) || (is_main(frame) && !place->is_line))
            continue;
        amount_add(&place->votes, stack->amount);
        if (i == 0)
            amount_add(&place->blamed, stack->amount);
        return;
    }
}

/* The subject's outermost site in the sample if `offset` is 0, or the one outside it if 1. */
static Site site_near_subject(Search *search, const Sample *sample, unsigned offset)
{
    g_autoptr(GArray) sites = own_sites(search->inquiry->attribution, sample);
    const Place *subject = search->subject;
    for (unsigned i = sites->len; i > 0; i--)
        if (place_of(search, g_array_index(sites, Site, i - 1).frame, subject->is_line) == subject)
            return i - 1 + offset < sites->len ? g_array_index(sites, Site, i - 1 + offset)
                                               : (Site){0};
    return (Site){0};
}

static char *key_if_in_subject(const Sample *sample, void *search)
{
    return site_near_subject(search, sample, 0).frame ? g_strdup("") : NULL;
}

static char *key_by_own_line(const Sample *sample, void *search)
{
    return line_key(site_near_subject(search, sample, 0).frame);
}

static char *key_by_callee(const Sample *sample, void *search)
{
    return g_strdup(site_near_subject(search, sample, 0).via);
}

static char *key_by_caller(const Sample *sample, void *search)
{
    const Frame *caller = site_near_subject(search, sample, 1).frame;
    return caller ? line_key(caller) : NULL;
}

/* The site that at least `least` of the evidence has, by that key; or none. */
static Site usual(Search *search, const Evidence *evidence, KeyFunction key_of, double least)
{
    g_autoptr(Evidence) part = evidence_largest(evidence, key_of, search);
    if (part->sightings->len == 0 || amount_share(part->amount, evidence->amount) < least)
        return (Site){0};
    return site_near_subject(search, evidence_at(part, 0)->span.sample, key_of == key_by_caller);
}

/* Everything is under main, so a line of it goes without the name. */
static void append_site(GString *text, Site site)
{
    g_autofree char *phrase = site_phrase(site);
    g_string_append(
        text,
        phrase + (g_str_has_prefix(phrase, "main, ") && site.frame->file ? strlen("main, ") : 0));
}

static char *key_by_leaf(const Sample *sample, void *inquiry)
{
    return g_strdup(blamed_site(((Inquiry *)inquiry)->attribution, sample).frame->function->name);
}

static void append_busiest_offset(Inquiry *inquiry, GString *text, const Evidence *evidence)
{
    g_autoptr(Evidence) leaf = evidence_largest(evidence, key_by_leaf, inquiry);
    g_autofree char *name = key_by_leaf(evidence_at(leaf, 0)->span.sample, inquiry);
    g_string_append_printf(text, ", %.0f%% of that in the function at %s",
                           100 * amount_share(leaf->amount, evidence->amount), name);
}

/* Returns the frame that it names first. */
static const Frame *append_subject(Search *search, GString *text, const Evidence *evidence)
{
    const Place *subject = search->subject;
    Site caller = usual(search, evidence, key_by_caller, NEARLY_ALL);
    Site site = usual(search, evidence, key_by_own_line, 0);
    g_assert(site.frame); /* every sample of the evidence has the subject */
    site.via = usual(search, evidence, key_by_callee, MOST).via;
    g_autoptr(GPtrArray) leaves = evidence_split(evidence, key_by_function, search->inquiry);
    bool is_spread =
        amount_share(subject->blamed, subject->total) < MOST && leaves->len >= LEAST_SPREAD;
    if (!subject->is_line && site.frame->line) {
        if (is_spread && caller.frame)
            site = (Site){g_steal_pointer(&caller.frame), site.frame->function->name};
        else
            g_string_append(text, "the lines around ");
    }
    append_site(text, site);
    if (!site.frame->function->has_symbol && !site.via)
        append_busiest_offset(search->inquiry, text, evidence);
    if (is_spread)
        g_string_append_printf(text, ", spread over %u functions", leaves->len);
    if (caller.frame && !is_main(caller.frame) && !is_spread) {
        g_string_append(text, ", under ");
        append_site(text, (Site){.frame = caller.frame});
    }
    return site.frame;
}

static char *key_if_waiting_for_thread(const Sample *sample, void *data G_GNUC_UNUSED)
{
    WaitKind kind = sample->wait ? sample->wait->kind : WAIT_KERNEL;
    bool waits = wait_kind_is_lock(kind) || kind == WAIT_CONDITION || kind == WAIT_SEMAPHORE ||
                 kind == WAIT_BARRIER || kind == WAIT_JOIN || kind == WAIT_FUTEX;
    return waits ? g_strdup("") : NULL;
}

/*
 * Other threads may be waiting for these, so the bound is on these alone. And these may be waiting
 * for each other to be done with it, so such waits could go too.
 */
static void append_gain(const Search *search, GString *text, const Evidence *evidence)
{
    const Profile *profile = search->inquiry->profile;
    g_autoptr(GPtrArray) threads = evidence_split_by_thread(evidence);
    g_autoptr(Evidence) lives = evidence_new(profile);
    for (unsigned i = 0; i < threads->len; i++)
        evidence_add_thread(lives, evidence_at(threads->pdata[i], 0)->thread);
    g_autoptr(Evidence) saved = evidence_largest(lives, key_if_waiting_for_thread, NULL);
    amount_add(&saved->amount, evidence->amount);
    Share share = share_with_interval(amount_share(saved->amount, lives->amount),
                                      evidence_count_snapshots(lives));
    g_autofree char *who = threads->len == 1
                               ? g_strdup("the thread seen in it")
                               : g_strdup_printf("the %u threads seen in it", threads->len);
    if (share.high > HIGHEST_USEFUL_BOUND)
        g_string_append_printf(text, " Removing it might save nearly all the time of %s.", who);
    else
        g_string_append_printf(text, " Removing it could make %s at most %.1f times as fast.", who,
                               ceil(10 / (1 - share.high)) / 10);
}

static char *key_by_syscall(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return g_strdup(sample->syscall);
}

static void report_hotspot(Search *search)
{
    Inquiry *inquiry = search->inquiry;
    g_autoptr(Evidence) evidence = evidence_largest(search->running, key_if_in_subject, search);
    bool is_negligible = search->has_rivals && inquiry_share(inquiry, evidence).value < NEGLIGIBLE;
    if (is_negligible || evidence_count_snapshots(evidence) < LEAST_SNAPSHOTS)
        return;
    GString *text = g_string_new(NULL);
    append_share(text, inquiry_share(inquiry, evidence));
    if (amount_share(search->running->amount, inquiry->whole) < NEARLY_ALL)
        g_string_append_printf(
            text, ", and %.0f%% of the running time,",
            floor(100 * amount_share(evidence->amount, search->running->amount)));
    g_string_append(text, " goes to ");
    const Frame *site = append_subject(search, text, evidence);
    g_autoptr(Evidence) in_kernel = evidence_largest(evidence, key_by_syscall, NULL);
    if (amount_share(in_kernel->amount, evidence->amount) > MOST)
        g_string_append(text, ", mostly in the kernel");
    g_string_append_c(text, '.');
    append_gain(search, text, evidence);
    inquiry_add(inquiry, "hotspot", "Hot spot", evidence, text)->site = site;
}

static bool is_hotspot(const Search *search, const Place *place)
{
    return is_large(search, place->total) &&
           (amount_share(place->votes, place->total) >= LEAST_VOTES ||
            (place->is_line && is_large(search, place->blamed)));
}

static char *key_by_stack(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return g_strdup_printf("%p", (const void *)sample->stack);
}

void find_hotspots(Inquiry *inquiry)
{
    g_autoptr(Evidence) running = evidence_largest(inquiry->unexplained, key_if_running, NULL);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(place_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    Search search = {inquiry,   running, evidence_count_snapshots(running), places, by_key, lines,
                     functions, NULL,    inquiry->findings->len > 0};
    g_autoptr(GPtrArray) stacks = evidence_split(running, key_by_stack, NULL);
    for (unsigned i = 0; i < stacks->len; i++)
        count_totals(&search, stacks->pdata[i]);
    for (unsigned i = 0; i < stacks->len; i++)
        vote(&search, stacks->pdata[i]);
    for (unsigned i = 0; i < places->len; i++) {
        search.subject = places->pdata[i];
        if (is_hotspot(&search, search.subject))
            report_hotspot(&search);
    }
}
