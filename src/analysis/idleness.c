/* What to say when threads only wait for work. */
#include <string.h>

#include "analysis/blockages.h"
#include "analysis/phrases.h"
#include "analysis/words.h"

enum {
    WIDEST_NAME = 40,
    DEEPEST_LOCK_NAME = 10,
};

#define MOSTLY 0.9
#define HALF 0.5

static bool is_named_for_lock(const Frame *frame)
{
    const char *name = frame->function->name;
    g_autofree char *bare = g_strndup(name, strcspn(name, "<("));
    return g_regex_match_simple("(^lock|[_:]lock|Lock)($|[^a-z])", bare, 0, 0);
}

/* A database builds its locks from the same waits as its idle loop, and only the names differ. */
static char *lock_functions_of(const Sample *sample, void *data)
{
    const Inquiry *inquiry = data;
    if (!sample_awaits_work(sample))
        return NULL;
    g_autoptr(GArray) sites = own_sites(inquiry->attribution, sample);
    for (unsigned i = MIN(sites->len, (unsigned)DEEPEST_LOCK_NAME); i > 0; i--) {
        const Frame *frame = g_array_index(sites, Site, i - 1).frame;
        if (!is_named_for_lock(frame))
            continue;
        GString *text = g_string_new(NULL);
        append_phrase(text, fit_function_name(frame->function->name, WIDEST_NAME));
        if (i < sites->len) {
            g_string_append(text, ", called from ");
            append_phrase(text, site_phrase((Site){.frame = g_array_index(sites, Site, i).frame}));
        }
        return g_string_free(text, false);
    }
    return NULL;
}

static void find_own_lock(Inquiry *inquiry)
{
    g_autoptr(Evidence) waiting =
        evidence_largest(inquiry->unexplained, lock_functions_of, inquiry);
    if (!inquiry_is_large(inquiry, waiting))
        return;
    const Sample *sample = evidence_longest(waiting)->span.sample;
    GString *text = g_string_new(NULL);
    append_share(text, inquiry_share(inquiry, waiting));
    g_string_append_printf(text, " goes to a wait in %s under ",
                           sample->syscall ? sample->syscall : "the kernel");
    append_phrase(text, lock_functions_of(sample, inquiry));
    g_string_append(text, ". By that name it may be for a lock of the program's own making, whose "
                          "holder only the program can tell.");
    inquiry_add(inquiry, "blocked", "Blocked", waiting, text);
    inquiry_claim(inquiry, waiting);
}

static void append_advice(const Inquiry *inquiry, GString *text, const Sighting *example)
{
    const Profile *profile = inquiry->profile;
    const Wait *wait = example->span.sample->wait;
    if (wait->kind == WAIT_FUTEX)
        g_string_append(text, " Nothing says what that futex is for, so it could be a lock.");
    if (wait->kind == WAIT_CHILD && inquiry->report->process_count == 1)
        g_string_append(text, " Add --children to see what its children do.");
    else if (wait->flow != FLOW_NONE && wait->holder_count && wait->holders[0].pid != profile->pid)
        g_string_append_printf(text, " If it awaits an answer, see `stackshot -p %d`.",
                               wait->holders[0].pid);
    else if (profile->origin == ORIGIN_ATTACHED)
        g_string_append_printf(text,
                               " If it is slow only at times, run `stackshot -p %1$d -d 30` then; "
                               "if it hangs, `stackshot -p %1$d -n 1 -a` shows every stack.",
                               profile->pid);
    else
        g_string_append(text, " Add --all-threads to see every stack.");
}

/* Of idle threads the first is the one that a reader asks about, unless it only awaits the rest. */
static Evidence *usual_wait(Inquiry *inquiry, const Evidence *waiting)
{
    g_autoptr(Evidence) first = evidence_new(inquiry->profile);
    for (unsigned i = 0; inquiry->report->all_idle && i < waiting->sightings->len; i++) {
        const Sighting *sighting = evidence_at(waiting, i);
        if (sighting->thread->tid == inquiry->profile->pid &&
            sighting->span.sample->wait->kind != WAIT_JOIN)
            evidence_add(first, *sighting);
    }
    return evidence_largest(first->sightings->len ? first : waiting, key_by_line, inquiry);
}

static Sighting append_idle_thread(Inquiry *inquiry, GString *text, const Evidence *evidence)
{
    Sighting example = *evidence_longest(evidence);
    append_sighting(inquiry, text, &example);
    return example;
}

void find_idleness(Inquiry *inquiry)
{
    find_own_lock(inquiry);
    g_autoptr(Evidence) waiting =
        evidence_largest(inquiry->unexplained, key_if_awaiting_work, NULL);
    double share = amount_share(waiting->amount, inquiry->whole);
    bool is_explained = inquiry->findings->len > 0 && waiting->amount.ns > 0 &&
                        inquiry->unexplained->amount.ns < inquiry->whole.ns;
    if (share < (is_explained ? MOSTLY : HALF))
        return;
    GString *text = g_string_new(NULL);
    g_autoptr(Evidence) usual = usual_wait(inquiry, waiting);
    if (inquiry->report->all_idle) {
        g_string_append(text, "every thread stayed in one wait throughout. ");
    } else if (amount_share(usual->amount, waiting->amount) < MOSTLY) {
        g_string_append(text, "threads wait for work or for an answer ");
        append_share(text, inquiry_share(inquiry, waiting));
        g_string_append(text, ". ");
    }
    Sighting example = inquiry->report->all_idle ? append_idle_thread(inquiry, text, usual)
                                                 : append_where_time_goes(inquiry, text, usual);
    g_string_append_c(text, '.');
    if (share >= MOSTLY)
        append_advice(inquiry, text, &example);
    const char *title = inquiry->report->all_idle ? "Idle"
                        : share >= MOSTLY         ? "Mostly idle"
                                                  : "Waiting";
    inquiry_add(inquiry, "idle", title, waiting, text)->rank = 0; /* any cost says more */
}
