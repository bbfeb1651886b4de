/* Processes that wait for one another through pipes and Unix sockets, as a pipeline's do. */
#include "analysis/holding.h"
#include "analysis/phrases.h"

enum {
    MOST_TOLD_LINKS = 8,
};

/* While data flows, what the slowest process does is the better answer. */
#define STALL_WEIGHT 2
#define FLOWING_WEIGHT 0.5

/* One thread's time on one pipe. */
typedef struct Link {
    Evidence *waiting;
    Sighting example, holder;
    struct Link *next; /* what the holder is waiting for in turn */
    unsigned length;   /* of the chain that starts here */
    bool is_told;
} Link;

static void link_free(void *data)
{
    evidence_free(((Link *)data)->waiting);
    g_free(data);
}

static char *key_by_channel(const Sample *sample, void *data G_GNUC_UNUSED)
{
    const Wait *wait = sample->wait;
    return wait && wait->flow != FLOW_NONE && wait->holder_count > 0
               ? g_strdup_printf("%p %d", (const void *)wait->object, wait->flow)
               : NULL;
}

/* Takes over `waiting`. */
static void add_link(const Inquiry *inquiry, GHashTable *links, GPtrArray *order, Evidence *waiting)
{
    Link *link = g_new0(Link, 1);
    link->waiting = waiting;
    link->example = *evidence_longest(waiting);
    const Span *span = &link->example.span;
    link->holder = holder_of(inquiry, &link->example, span->first + span->count / 2);
    if (link->holder.thread && inquiry_holds_up_a_thread(inquiry, waiting)) {
        g_hash_table_insert(links, (void *)link->example.thread, link);
        g_ptr_array_add(order, link);
    } else {
        link_free(link);
    }
}

/* The links from `first` on, until they end or come round. */
static GPtrArray *chain_from(Link *first)
{
    GPtrArray *chain = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (Link *link = first; link && g_hash_table_add(seen, link); link = link->next)
        g_ptr_array_add(chain, link);
    return chain;
}

static GPtrArray *list_links(const Inquiry *inquiry)
{
    GPtrArray *links = g_ptr_array_new_with_free_func(link_free);
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) threads = evidence_split_by_thread(inquiry->unexplained);
    for (unsigned i = 0; i < threads->len; i++) {
        g_autoptr(Evidence) waiting = evidence_largest(threads->pdata[i], key_by_channel, NULL);
        if (waiting->sightings->len > 0)
            add_link(inquiry, by_thread, links, g_steal_pointer(&waiting));
    }
    for (unsigned i = 0; i < links->len; i++) {
        Link *link = links->pdata[i];
        link->next = g_hash_table_lookup(by_thread, link->holder.thread);
    }
    for (unsigned i = 0; i < links->len; i++) {
        Link *link = links->pdata[i];
        g_autoptr(GPtrArray) chain = chain_from(link);
        link->length = chain->len;
    }
    return links;
}

static int by_length(const void *left, const void *right)
{
    const Link *a = *(void *const *)left, *b = *(void *const *)right;
    return (int)b->length - (int)a->length;
}

static Flow flow_of(const Link *link)
{
    return link->example.span.sample->wait->flow;
}

static void append_links(Inquiry *inquiry, GString *text, const GPtrArray *chain)
{
    const Link *first = chain->pdata[0];
    Site site = inquiry_usual_site(inquiry, first->waiting);
    append_phrase(text, thread_phrase(first->example.thread, first->example.span.sample));
    if (site.frame && site.frame->function->has_symbol) {
        g_string_append(text, ", in ");
        append_phrase(text, site_phrase((Site){.frame = site.frame}));
        g_string_append_c(text, ',');
    }
    for (unsigned i = 0; i < chain->len; i++) {
        const Link *link = chain->pdata[i];
        if (i >= MOST_TOLD_LINKS && i + 1 < chain->len)
            continue;
        g_string_append(text, i == 0                ? ""
                              : i > MOST_TOLD_LINKS ? ", and so on, to one that"
                                                    : ", which");
        g_string_append(text,
                        flow_of(link) == FLOW_IN ? " waits to read from " : " waits to write to ");
        append_phrase(text, thread_phrase(link->holder.thread, link->holder.span.sample));
    }
}

static bool has_stalled(const Link *link)
{
    return link->example.thread->still_since <= link->example.span.first;
}

static void append_end(Inquiry *inquiry, GString *text, const Link *last)
{
    if (last->next) {
        g_string_append(text, "They wait for each other in a ring.");
        return;
    }
    g_autoptr(Evidence) holders = holders_of(inquiry, last->waiting);
    append_phrase(text, thread_phrase(last->holder.thread, last->holder.span.sample));
    g_string_append_printf(text, " is not %s%s: it was ",
                           flow_of(last) == FLOW_IN ? "writing" : "reading",
                           has_stalled(last) ? "" : " fast enough");
    append_holder_activity(inquiry, text, holders);
    g_string_append_c(text, '.');
}

static void report_chain(Inquiry *inquiry, Link *first)
{
    g_autoptr(GPtrArray) chain = chain_from(first);
    g_autoptr(Evidence) waiting = evidence_new(inquiry->profile);
    for (unsigned i = 0; i < chain->len; i++) {
        Link *link = chain->pdata[i];
        evidence_add_all(waiting, link->waiting);
        link->is_told = true;
    }
    const Link *last = chain->pdata[chain->len - 1];
    GString *text = g_string_new(NULL);
    append_links(inquiry, text, chain);
    g_string_append(text, ", for ");
    append_share(text, inquiry_share(inquiry, waiting));
    g_string_append(text, ". ");
    append_end(inquiry, text, last);
    Finding *finding = inquiry_add(inquiry, "blocked", "Chain of waits", waiting, text);
    finding->rank *= has_stalled(last) ? STALL_WEIGHT : FLOWING_WEIGHT;
    finding->site = inquiry_usual_site(inquiry, first->waiting).frame;
    if (!last->next)
        g_array_append_val(finding->tids, last->holder.thread->tid);
    inquiry_claim(inquiry, waiting);
}

void find_chains(Inquiry *inquiry)
{
    g_autoptr(GPtrArray) links = list_links(inquiry);
    g_ptr_array_sort(links, by_length);
    for (unsigned i = 0, told = 0; i < links->len && told < MOST_FINDINGS; i++) {
        if (((const Link *)links->pdata[i])->is_told)
            continue;
        report_chain(inquiry, links->pdata[i]);
        told++;
    }
}
