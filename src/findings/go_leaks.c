/* The finding "Leak": goroutines that keep piling up at one line. */
#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "findings/goroutines.h"
#include "findings/wait_text.h"

#define MAX_ENDED_SHARE 0.1 /* of the growth */
/* A server has a goroutine or two for each connection, so more connections explain more of them. */
#define MIN_SHARE_FROM_CONNECTIONS 0.5
#define LEAK_RANK 1

enum {
    STEPS = 4,
    MIN_GROWTH = 8,
    MAX_LEAKS = 2,
};

/* The goroutines of one go statement that wait at one line. */
typedef struct {
    GPtrArray *spans;
    int counts[STEPS + 1]; /* at even intervals, from the first read to the last */
    int ended;             /* how often one was seen to leave the line */
    bool has_woken;        /* one of them was seen to wait there again */
} Pile;

static void pile_free(void *data)
{
    g_ptr_array_unref(((Pile *)data)->spans);
    g_free(data);
}

static int growth_of(const Pile *pile)
{
    return pile->counts[STEPS] - pile->counts[0];
}

static void add_to_pile(Pile *pile, const Coroutines *coroutines, const CoroutineSpan *span)
{
    int64_t length = coroutines->last_ns - coroutines->first_ns;
    for (int step = 0; step <= STEPS; step++)
        pile->counts[step] +=
            coroutine_span_has(span, step == STEPS ? coroutines->last_ns
                                                   : coroutines->first_ns + length / STEPS * step);
    if (span->next && span->until_ns > coroutines->first_ns) {
        pile->ended += span->next->sample != span->change->sample;
        pile->has_woken |= span->next->sample == span->change->sample;
    }
    if (pile->spans)
        g_ptr_array_add(pile->spans, (void *)span);
}

/* Those that are asleep once will end by themselves, and a look may be too short to see it. */
static bool is_leak(const Pile *pile)
{
    const Wait *wait = ((const CoroutineSpan *)pile->spans->pdata[0])->change->sample->wait;
    for (int step = 0; step < STEPS; step++)
        if (pile->counts[step + 1] <= pile->counts[step])
            return false;
    return growth_of(pile) >= MIN_GROWTH && pile->ended <= MAX_ENDED_SHARE * growth_of(pile) &&
           (wait->kind != WAIT_SLEEP || pile->has_woken);
}

static int by_growth(const void *left, const void *right)
{
    return growth_of(*(void *const *)right) - growth_of(*(void *const *)left);
}

static void append_remedy(GString *text, const CoroutineChange *change)
{
    const Frame *creator = coroutine_creator(change);
    g_string_append(text, " Unless they are only slow to end, ");
    if (creator && strstr(creator->function->name, "net/http.(*Transport).dialConn"))
        g_string_append(
            text, "a response's Body is not being closed, or each request has a new Transport.");
    else if (change->sample->wait->flow == FLOW_OUT)
        g_string_append(text, "nothing receives what they send: give the channel a buffer, or "
                              "select on a context too.");
    else
        g_string_append(text,
                        "nothing tells them to: close what they wait on, or cancel their context.");
}

static void report_leak(FindingContext *context, const Coroutines *coroutines, const Pile *pile)
{
    const CoroutineChange *last =
        ((const CoroutineSpan *)pile->spans->pdata[pile->spans->len - 1])->change;
    int64_t length = coroutines->last_ns - coroutines->first_ns;
    CoroutineGroup group = {.first = last, .count = (unsigned)pile->counts[STEPS]};
    GString *text = g_string_new(NULL);
    append_goroutine_group(text, context->report, &group);
    append_and_free(g_string_append(text, ", which is "), count_text((uint64_t)growth_of(pile)));
    append_age(g_string_append(text, " more than "), length);
    g_string_append_printf(text, " before, and %s left it.",
                           pile->ended ? "hardly any has" : "none has");
    if (last->creator)
        append_and_free(g_string_append(text, " They come from the go statement in "),
                        describe_site((Site){.frame = coroutine_creator(last)}));
    g_string_append(text, last->creator ? "." : "");
    append_remedy(text, last);
    GoroutineFinding about = {"leak", "Leak", pile->spans,
                              goroutine_site(context->report, last->sample).frame, 0};
    goroutines_add_finding(context, coroutines, about, text)->rank = LEAK_RANK;
}

static Pile *pile_for(GPtrArray *piles, GHashTable *by_place, const Report *report,
                      const CoroutineChange *change)
{
    g_autofree char *line = line_key(goroutine_site(report, change->sample).frame);
    char *key = g_strdup_printf("%p %d %s", (const void *)change->creator,
                                change->sample->wait->kind, line);
    Pile *pile = g_hash_table_lookup(by_place, key);
    if (!pile) {
        pile = g_new0(Pile, 1);
        pile->spans = g_ptr_array_new();
        g_ptr_array_add(piles, pile);
    }
    g_hash_table_insert(by_place, key, pile);
    return pile;
}

static void find_in_process(FindingContext *context, const Coroutines *coroutines)
{
    g_autoptr(GPtrArray) piles = g_ptr_array_new_with_free_func(pile_free);
    g_autoptr(GHashTable) by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Pile connections = {0}, *pile = NULL;
    const CoroutineChange *previous = NULL;
    for (unsigned i = 0; i < coroutines->spans->len; i++) {
        const CoroutineSpan *span = coroutine_span(coroutines, i);
        const CoroutineChange *change = span->change;
        const Wait *wait = change->sample->wait;
        if (wait && wait->kind == WAIT_IO)
            add_to_pile(&connections, coroutines, span);
        if (!wait || !change->sample->stack || wait->kind == WAIT_IO ||
            wait_kind_is_lock(wait->kind) || change->is_internal)
            continue;
        if (!previous || previous->sample != change->sample || previous->creator != change->creator)
            pile = pile_for(piles, by_place, context->report, change);
        previous = change;
        add_to_pile(pile, coroutines, span);
    }
    g_ptr_array_sort(piles, by_growth);
    for (unsigned i = 0, leaks = 0; i < piles->len && leaks < MAX_LEAKS; i++) {
        pile = piles->pdata[i];
        if (is_leak(pile) &&
            growth_of(&connections) < MIN_SHARE_FROM_CONNECTIONS * growth_of(pile)) {
            report_leak(context, coroutines, pile);
            leaks++;
        }
    }
}

void find_goroutine_leaks(FindingContext *context)
{
    for (unsigned i = 0; i < context->report->coroutines->len; i++) {
        const Coroutines *coroutines = context->report->coroutines->pdata[i];
        /* A program that has just been started is still making the goroutines that it needs. */
        int64_t min_ns = context->profile->origin == ORIGIN_LAUNCHED || coroutines->first_ns > 0
                             ? LONG_WAIT_NS
                             : MIN_WAIT_NS;
        if (coroutines->is_present && coroutines->last_ns - coroutines->first_ns >= min_ns)
            find_in_process(context, coroutines);
    }
}
