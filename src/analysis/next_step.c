/* What to say when the samples are too few, or show nothing large. */
#include "analysis/inquiry.h"
#include "analysis/phrases.h"
#include "analysis/words.h"

enum {
    ENOUGH_SNAPSHOTS = 10,
    PLENTY_OF_SNAPSHOTS = 100,
};

#define LEAST_SHARE_OF_MAIN 0.5

static bool has_deadlock(const Inquiry *inquiry)
{
    return inquiry->findings->len > 0 &&
           g_str_equal(((const Finding *)inquiry->findings->pdata[0])->kind, "deadlock");
}

/* main is never a hot spot, but with no lines it may be all that there is to name. */
static bool find_lineless_main(Inquiry *inquiry)
{
    g_autoptr(Evidence) largest = evidence_largest(inquiry->unexplained, key_by_function, inquiry);
    Site site = inquiry_usual_site(inquiry, largest);
    if (!site.frame || site.frame->line ||
        inquiry_share(inquiry, largest).low < LEAST_SHARE_OF_MAIN)
        return false;
    GString *text = g_string_new(NULL);
    append_share(text, inquiry_share(inquiry, largest));
    g_string_append(text, " goes to ");
    append_phrase(text, site_phrase(site));
    g_string_append(text, " and what was inlined into it. With no lines, no more can be said.");
    inquiry_add(inquiry, "spread", "One function", largest, text);
    return true;
}

void suggest_next_step(Inquiry *inquiry)
{
    const Profile *profile = inquiry->profile;
    unsigned count = (unsigned)MIN(inquiry->trials, G_MAXUINT);
    if (has_deadlock(inquiry) || (inquiry->findings->len > 0 && count >= ENOUGH_SNAPSHOTS))
        return;
    if (count >= ENOUGH_SNAPSHOTS && find_lineless_main(inquiry))
        return;
    g_autoptr(Evidence) none = evidence_new(profile);
    GString *text = g_string_new(NULL);
    if (count >= PLENTY_OF_SNAPSHOTS) {
        g_string_append(text, "no one call site, lock or wait takes a large share of the time. Add "
                              "--tree or `--by module` to see how it is spread.");
        inquiry_add(inquiry, "spread", "Nothing stands out", none, text);
        return;
    }
    g_string_printf(text, "%u snapshot%s can show only the very largest costs. ", count,
                    plural(count));
    if (profile->origin == ORIGIN_LAUNCHED)
        g_string_append(text, "Take more with `stackshot run -r 1000`, or give it more work.");
    else if (profile->origin == ORIGIN_FOLDED || filter_is_set(&inquiry->report->options.filter))
        g_string_append(text, "Take more, or filter out less.");
    else
        g_string_append_printf(text, "Take more with `stackshot -p %d -d 10`.", profile->pid);
    inquiry_add(inquiry, "few_samples", "Too few samples", none, text);
}
