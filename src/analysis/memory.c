/* Findings about bytes: who allocates them, and what is alive. */
#include <math.h>
#include <string.h>

#include "analysis/inquiry.h"
#include "analysis/phrases.h"
#include "analysis/words.h"

#define LEAST_SHARE 0.02
/* A helper is a function that several callers get their memory through. */
#define LEAST_CALLER_SHARE 0.01

enum {
    DEEPEST_HELPER = 3,
    WIDEST_TYPE = 60,
};

typedef struct {
    Inquiry *inquiry;
    unsigned depth;
} Level;

/* The sample's own frame at that level; the outermost if it has fewer. */
static Site site_at(const Level *level, const Sample *sample)
{
    if (level->depth == 0)
        return blamed_site(level->inquiry->attribution, sample);
    g_autoptr(GArray) sites = own_sites(level->inquiry->attribution, sample);
    return sites->len ? g_array_index(sites, Site, MIN(level->depth, sites->len - 1)) : (Site){0};
}

static char *key_by_site(const Sample *sample, void *level)
{
    return line_key(site_at(level, sample).frame);
}

static char *key_by_caller(const Sample *sample, void *level)
{
    return function_key(site_at(level, sample).frame);
}

static char *key_by_class(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    const Location *leaf = sample->stack ? sample->stack->location : NULL;
    return leaf && g_strcmp0(leaf->module, ALLOCATED_CLASS) == 0
               ? g_strdup(g_array_index(leaf->frames, Frame, 0).function->name)
               : NULL;
}

static void append_amount(GString *text, Amount amount, bool is_estimate, const char *thing)
{
    g_string_append(text, is_estimate ? "about " : "");
    append_phrase(text, bytes_text(amount.ns));
    g_string_append(text, " in ");
    append_phrase(text, count_text(amount.samples));
    g_string_append_printf(text, " %s%s", thing, plural(amount.samples));
}

static void append_class(GString *text, const Evidence *evidence)
{
    g_autoptr(Evidence) usual = evidence_largest(evidence, key_by_class, NULL);
    if (usual->sightings->len == 0)
        return;
    g_autofree char *class = key_by_class(evidence_at(usual, 0)->span.sample, NULL);
    g_string_append(text, usual->amount.ns == evidence->amount.ns ? ", all " : ", most often ");
    append_phrase(text, fit_function_name(class, WIDEST_TYPE));
}

static void add_site(const Level *level, const Evidence *evidence)
{
    Inquiry *inquiry = level->inquiry;
    Site site = site_at(level, evidence_at(evidence, 0)->span.sample);
    double margin = evidence_margin(evidence),
           share = amount_share(evidence->amount, inquiry->whole);
    GString *text = g_string_new(NULL);
    append_phrase(text, site_phrase((Site){.frame = site.frame}));
    g_string_append(text, ": ");
    append_amount(text, evidence->amount, margin > 0, "allocation");
    append_class(text, evidence);
    if (site.via && !g_str_has_prefix(site.via, "(wrapper ")) {
        g_string_append(text, ", via ");
        append_phrase(text, fit_function_name(site.via, WIDEST_TYPE));
    }
    g_string_append_printf(text, ". That is %.0f%% of the bytes.",
                           share < 1 ? MIN(100 * share, 99) : 100);
    if (margin >= 1)
        g_string_append(text, " It was seen too seldom for the amount to be more than a hint.");
    else if (margin > 0)
        g_string_append_printf(text, " Chance alone may put the estimate out by %.0f%%.",
                               ceil(100 * margin));
    Finding *finding = inquiry_add(inquiry, "allocation", "Allocation", evidence, text);
    finding->site = site.frame;
    finding->share = (Share){share, MAX(share * (1 - margin), 0), MIN(share * (1 + margin), 1)};
}

/* As xmalloc, or g_realloc_n. */
static bool is_named_as_wrapper(const Frame *frame)
{
    const char *name = frame ? frame->function->name : "";
    return strstr(name, "malloc") || strstr(name, "calloc") || strstr(name, "realloc");
}

/* Whether the function at this level allocates for others, and not for itself. */
static bool is_helper(const Level *level, const Evidence *evidence)
{
    if (is_named_as_wrapper(site_at(level, evidence_at(evidence, 0)->span.sample).frame))
        return true;
    g_autoptr(GPtrArray) callers =
        evidence_split(evidence, key_by_caller, &(Level){level->inquiry, level->depth + 1});
    g_autofree char *own = key_by_caller(evidence_at(evidence, 0)->span.sample, (void *)level);
    unsigned count = 0;
    for (unsigned i = 0; i < callers->len; i++) {
        const Evidence *part = callers->pdata[i];
        g_autofree char *caller = key_by_caller(evidence_at(part, 0)->span.sample,
                                                &(Level){level->inquiry, level->depth + 1});
        count += !g_str_equal(caller, own) &&
                 amount_share(part->amount, evidence->amount) >= LEAST_CALLER_SHARE;
    }
    return count > 1;
}

static void blame(Level level, const Evidence *evidence)
{
    g_autoptr(GPtrArray) sites = evidence_split(evidence, key_by_site, &level);
    for (unsigned i = 0; i < sites->len; i++) {
        const Evidence *site = sites->pdata[i];
        if (amount_share(site->amount, level.inquiry->whole) < LEAST_SHARE && i > 0)
            break;
        if (level.depth < DEEPEST_HELPER && is_helper(&level, site))
            blame((Level){level.inquiry, level.depth + 1}, site);
        else
            add_site(&level, site);
    }
}

void find_allocations(Inquiry *inquiry)
{
    blame((Level){inquiry, 0}, inquiry->unexplained);
    if (inquiry->findings->len == 0)
        inquiry_add(
            inquiry, "advice", "No allocations", inquiry->unexplained,
            g_string_new(
                "none was seen. A program that has a pool or a collector of its own seldom calls "
                "malloc. Watch for longer with --duration."));
}

void find_largest_type(Inquiry *inquiry)
{
    g_autoptr(Evidence) largest = evidence_largest(inquiry->unexplained, key_by_function, inquiry);
    const Frame *type = inquiry_usual_site(inquiry, largest).frame;
    if (!type)
        return;
    GString *text = g_string_new(NULL);
    append_phrase(text, fit_function_name(type->function->name, WIDEST_TYPE));
    g_string_append(text, ", with ");
    append_amount(text, largest->amount, false, "object");
    g_string_append(text, ". To find a leak, save a census with -o now and another later, and give "
                          "both to `stackshot diff`.");
    Finding *finding = inquiry_add(inquiry, "heap", "Largest", largest, text);
    finding->share.low = finding->share.high = finding->share.value;
}
