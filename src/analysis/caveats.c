#include "analysis/caveats.h"

#include <string.h>

#include "analysis/calls.h"
#include "analysis/essential.h"

#define LEAST_SHARE_FOR_HINT 0.1

typedef struct {
    const Function *example;
    uint64_t samples, running;
    bool lacks_names; /* and not only lines */
    const Tally *last_counted;
} Lack;

/* A .NET assembly, whose lines no debug package would give. */
static bool is_assembly(const char *path)
{
    return strstr(path, ".dll") || strstr(path, ".exe");
}

static void count_lacks(GHashTable *lacks, const Tally *tally)
{
    g_autoptr(GPtrArray) frames = essential_frames(tally->sample);
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        const Function *function = frame->function;
        if (g_array_index(frame->location->frames, Frame, 0).file || frame->file ||
            !function->module || is_assembly(function->module) ||
            !g_path_is_absolute(function->module) ||
            (function->has_symbol && frame_is_runtime(frame)))
            continue;
        Lack *lack = g_hash_table_lookup(lacks, function->module);
        if (!lack) {
            lack = g_new0(Lack, 1);
            lack->example = function;
            g_hash_table_insert(lacks, (void *)function->module, lack);
        }
        lack->lacks_names |= !function->has_symbol;
        uint64_t samples = lack->last_counted == tally ? 0 : tally->amount.samples;
        lack->samples += samples;
        lack->running += tally->sample->state == THREAD_RUNNING ? samples : 0;
        lack->last_counted = tally;
    }
}

static char *describe_lack(const Lack *lack)
{
    const char *path = lack->example->module;
    return g_strdup_printf(
        "%s %s. %s", path,
        lack->lacks_names ? "is stripped, so its functions appear as module+offset"
                          : "has no debug information, so its frames have no lines",
        path_is_packaged(path)
            ? "Install its debug package (NAME-dbgsym on Debian and Ubuntu, "
              "`dnf debuginfo-install NAME` on Fedora); it need not be restarted."
            : "Build it with -g and do not strip it, or install its debug file.");
}

static bool has_own_note(const Profile *profile, const Lack *lack)
{
    g_autofree char *start = g_strconcat(lack->example->module, " ", NULL);
    for (unsigned i = 0; i < profile->notes->len; i++)
        if (g_str_has_prefix(profile->notes->pdata[i], start))
            return true;
    return false;
}

/* Names are missed more where a thread works than where it waits. */
static uint64_t weight_of(const Lack *lack)
{
    return lack->samples + 2 * lack->running;
}

/* The path settles a tie, since the order of the table differs from run to run. */
static bool is_worse(const Lack *a, const Lack *b)
{
    if (weight_of(a) != weight_of(b))
        return weight_of(a) > weight_of(b);
    return strcmp(a->example->module, b->example->module) < 0;
}

static void add_symbol_hint(GPtrArray *caveats, const Report *report)
{
    g_autoptr(GHashTable) lacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned i = 0; i < report->tallies->len; i++)
        count_lacks(lacks, &g_array_index(report->tallies, Tally, i));
    const Lack *worst = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, lacks);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Lack *lack = value;
        if (!has_own_note(report->profile, lack) && (!worst || is_worse(lack, worst)))
            worst = lack;
    }
    uint64_t sample_count = report_amount(report).samples;
    if (worst && (double)worst->samples >= LEAST_SHARE_FOR_HINT * (double)sample_count)
        g_ptr_array_add(caveats, describe_lack(worst));
}

static void add_torn_count(GPtrArray *caveats, const Profile *profile)
{
    unsigned torn = 0;
    for (unsigned i = 0; i < profile->snapshots->len; i++)
        torn += profile_snapshot(profile, i)->torn;
    if (torn)
        g_ptr_array_add(caveats, g_strdup_printf("In %u of %u snapshots threads kept moving, so "
                                                 "they are not proved to show one instant.",
                                                 torn, profile->snapshots->len));
}

static void add_incomplete_count(GPtrArray *caveats, const Report *report)
{
    uint64_t incomplete = 0;
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, i);
        incomplete += tally->sample->stack_end == STACK_COMPLETE ? 0 : tally->amount.samples;
    }
    if (incomplete)
        g_ptr_array_add(caveats, g_strdup_printf("%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                                                 " stacks end early, so the totals of their outer "
                                                 "functions are too low.",
                                                 incomplete, report_amount(report).samples));
}

GPtrArray *report_caveats(const Report *report)
{
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    const GPtrArray *notes = report->profile->notes;
    for (unsigned i = 0; i < notes->len; i++)
        g_ptr_array_add(caveats, g_strdup(notes->pdata[i]));
    add_torn_count(caveats, report->profile);
    add_call_caveats(caveats, report);
    if (filter_is_set(&report->options.filter))
        g_ptr_array_add(caveats, g_strdup(report->tallies->len
                                              ? "Shares are of the samples that pass the filters."
                                              : "No sample passes the filters."));
    add_incomplete_count(caveats, report);
    add_symbol_hint(caveats, report);
    return caveats;
}
