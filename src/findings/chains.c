/*
 * The finding "Chain of waits": processes that wait for one another through pipes and Unix sockets,
 * as in a shell pipeline.
 */
#include "analysis/descriptions.h"
#include "findings/holders.h"

enum {
    MAX_LISTED_LINKS = 8,
};

/* A chain ranks low while data still flows: the slowest process's own finding says more. */
#define STALLED_RANK_FACTOR 2
#define FLOWING_RANK_FACTOR 0.5

/* The time that one thread waits on one pipe or socket. */
typedef struct Link {
    SpanSet *waiting;
    ThreadSpan example, holder;
    struct Link *next; /* what the holder is waiting for in turn */
    unsigned length;   /* of the chain that starts here */
    bool is_visited, is_reported;
} Link;

static void link_free(void *data)
{
    span_set_free(((Link *)data)->waiting);
    g_free(data);
}

static char *key_by_channel(const Sample *sample, void *data G_GNUC_UNUSED)
{
    const Wait *wait = sample->wait;
    return wait && wait->flow != FLOW_NONE && wait->holder_count > 0
               ? g_strdup_printf("%p %d", (const void *)wait->object, wait->flow)
               : NULL;
}

/* Takes ownership of `waiting`. */
static void add_link(const FindingContext *context, GHashTable *links, GPtrArray *order,
                     SpanSet *waiting)
{
    Link *link = g_new0(Link, 1);
    link->waiting = waiting;
    link->example = *span_set_longest(waiting);
    const Span *span = &link->example.span;
    link->holder = holder_of(context, &link->example, span->first + span->count / 2);
    if (link->holder.thread && context_dominates_a_thread(context, waiting)) {
        g_hash_table_insert(links, (void *)link->example.thread, link);
        g_ptr_array_add(order, link);
    } else {
        link_free(link);
    }
}

/* The links from `first` on, until the chain ends or a link repeats. */
static GPtrArray *chain_from(Link *first)
{
    GPtrArray *chain = g_ptr_array_new();
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    for (Link *link = first; link && g_hash_table_add(visited, link); link = link->next)
        g_ptr_array_add(chain, link);
    return chain;
}

/* Sets the length of each link from `first` on that has none yet. */
static void measure_from(Link *first)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    Link *end = first;
    for (; end && !end->length && !end->is_visited; end = end->next) {
        end->is_visited = true;
        g_ptr_array_add(path, end);
    }
    /* The path may have run into itself, and each link of that ring has the ring's length. */
    unsigned ring_start = path->len;
    if (end && !end->length)
        g_ptr_array_find(path, end, &ring_start);
    for (unsigned i = path->len; i > 0; i--) {
        Link *link = path->pdata[i - 1];
        link->length =
            i > ring_start ? path->len - ring_start : 1 + (link->next ? link->next->length : 0);
    }
}

static GPtrArray *list_links(const FindingContext *context)
{
    GPtrArray *links = g_ptr_array_new_with_free_func(link_free);
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(context->unexplained);
    for (unsigned i = 0; i < threads->len; i++) {
        g_autoptr(SpanSet) waiting = span_set_largest(threads->pdata[i], key_by_channel, NULL);
        if (waiting->items->len > 0)
            add_link(context, by_thread, links, g_steal_pointer(&waiting));
    }
    for (unsigned i = 0; i < links->len; i++) {
        Link *link = links->pdata[i];
        link->next = g_hash_table_lookup(by_thread, link->holder.thread);
    }
    for (unsigned i = 0; i < links->len; i++)
        measure_from(links->pdata[i]);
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

static void append_links(FindingContext *context, GString *text, const GPtrArray *chain)
{
    const Link *first = chain->pdata[0];
    Site site = context_most_common_site(context, first->waiting);
    append_and_free(text, describe_thread(first->example.thread, first->example.span.sample));
    if (site.frame && site.frame->function->has_symbol) {
        g_string_append(text, ", in ");
        append_and_free(text, describe_site((Site){.frame = site.frame}));
        g_string_append_c(text, ',');
    }
    for (unsigned i = 0; i < chain->len; i++) {
        const Link *link = chain->pdata[i];
        if (i >= MAX_LISTED_LINKS && i + 1 < chain->len)
            continue;
        g_string_append(text, i == 0                 ? ""
                              : i > MAX_LISTED_LINKS ? ", and so on, to one that"
                                                     : ", which");
        g_string_append(text,
                        flow_of(link) == FLOW_IN ? " waits to read from " : " waits to write to ");
        append_and_free(text, describe_thread(link->holder.thread, link->holder.span.sample));
    }
}

/* Whether the thread has not run since this wait began. */
static bool has_stalled(const Link *link)
{
    return link->example.thread->last_ran_in <= link->example.span.first;
}

static void append_end(FindingContext *context, GString *text, const Link *last)
{
    if (last->next) {
        g_string_append(text, "They wait for each other in a ring.");
        return;
    }
    g_autoptr(SpanSet) holders = holders_of(context, last->waiting);
    append_and_free(text, describe_thread(last->holder.thread, last->holder.span.sample));
    g_string_append_printf(text, " is not %s%s: it was ",
                           flow_of(last) == FLOW_IN ? "writing" : "reading",
                           has_stalled(last) ? "" : " fast enough");
    append_holder_activity(context, text, holders);
    g_string_append_c(text, '.');
}

static void report_chain(FindingContext *context, Link *first)
{
    g_autoptr(GPtrArray) chain = chain_from(first);
    g_autoptr(SpanSet) waiting = span_set_new(context->profile);
    for (unsigned i = 0; i < chain->len; i++) {
        Link *link = chain->pdata[i];
        span_set_add_all(waiting, link->waiting);
        link->is_reported = true;
    }
    const Link *last = chain->pdata[chain->len - 1];
    GString *text = g_string_new(NULL);
    append_links(context, text, chain);
    g_string_append(text, ", for ");
    append_share(text, context_share(context, waiting));
    g_string_append(text, ". ");
    append_end(context, text, last);
    Finding *finding = context_add(context, "blocked", "Chain of waits", waiting, text);
    finding->rank *= has_stalled(last) ? STALLED_RANK_FACTOR : FLOWING_RANK_FACTOR;
    finding->site = context_most_common_site(context, first->waiting).frame;
    if (!last->next)
        g_array_append_val(finding->tids, last->holder.thread->tid);
    context_claim(context, waiting);
}

void find_chains(FindingContext *context)
{
    g_autoptr(GPtrArray) links = list_links(context);
    g_ptr_array_sort(links, by_length);
    for (unsigned i = 0, reported = 0; i < links->len && reported < MAX_FINDINGS; i++) {
        if (((const Link *)links->pdata[i])->is_reported)
            continue;
        report_chain(context, links->pdata[i]);
        reported++;
    }
}
