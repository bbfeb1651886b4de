#include "analysis/symbol_hint.h"

#include <string.h>

#include "analysis/frame_filter.h"
#include "analysis/interpreters.h"
#include "profile/paths.h"

#define MIN_SHARE 0.1

/* The samples that would say more if a module had its symbols. */
typedef struct {
    const char *path;
    Amount all, running;
    Amount nameless; /* the part of `all` that lacks a name, and not only a line */
} MissingSymbols;

/* A .NET assembly's lines, or those of code that is in no file, are in no debug file. */
static bool may_have_debug_file(const char *module)
{
    return module && g_path_is_absolute(module) && !strstr(module, ".dll") &&
           !strstr(module, ".exe");
}

/* The innermost frame outside the runtime; and outside the libraries too, if `only_users`. */
static const Frame *innermost_frame(const Report *report, const Sample *sample, bool only_users)
{
    g_autoptr(GPtrArray) frames = filtered_frames(sample);
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        if (only_users ? frame_is_users(report->attribution, frame) : !frame_is_runtime(frame))
            return frame;
    }
    return NULL;
}

/*
 * The frame whose symbols the reader misses in this sample; or NULL. In a program that the user
 * built, that is their own innermost frame. In any other, lines are of little use, so only a
 * nameless frame counts; and none of an interpreter, whose names would not show the program.
 */
static const Frame *lacking_frame(const Report *report, const Sample *sample)
{
    const Frame *own = innermost_frame(report, sample, true);
    if (own && own->function->module && !path_is_packaged(own->function->module))
        return own->file ? NULL : own;
    const Frame *frame = innermost_frame(report, sample, false);
    bool is_nameless = frame && !frame->function->has_symbol && !(own && own->file);
    return is_nameless && !function_is_in_interpreter(frame->function) ? frame : NULL;
}

/* The set of the modules in which some of the user's code has a line. */
static GHashTable *modules_with_lines(const Report *report)
{
    GHashTable *modules = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Frame *frame =
            blamed_site(report->attribution, g_array_index(report->tallies, Tally, i).sample).frame;
        if (frame && frame->file && frame_is_users(report->attribution, frame))
            g_hash_table_add(modules, (void *)frame->function->module);
    }
    return modules;
}

static void count_tally(GHashTable *by_module, const Tally *tally, const Function *function)
{
    MissingSymbols *missing = g_hash_table_lookup(by_module, function->module);
    if (!missing) {
        missing = g_new(MissingSymbols, 1);
        *missing = (MissingSymbols){.path = function->module};
        g_hash_table_insert(by_module, (void *)function->module, missing);
    }
    amount_add(&missing->all, tally->amount);
    if (tally->sample->state == THREAD_RUNNING)
        amount_add(&missing->running, tally->amount);
    if (!function->has_symbol)
        amount_add(&missing->nameless, tally->amount);
}

/* Returns a new table of MissingSymbols, by module. */
static GHashTable *count_missing_symbols(const Report *report)
{
    GHashTable *by_module = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) have_lines = modules_with_lines(report);
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, i);
        const Frame *frame = lacking_frame(report, tally->sample);
        if (frame && may_have_debug_file(frame->function->module) &&
            !g_hash_table_contains(have_lines, frame->function->module))
            count_tally(by_module, tally, frame->function);
    }
    return by_module;
}

bool note_names_package(const char *note)
{
    return strstr(note, PACKAGE_NOTE) != NULL;
}

/* What follows `path` in the note that names its package, or else in any other note; or NULL. */
static const char *note_on(const Profile *profile, const char *path, bool names_package)
{
    g_autofree char *start = g_strconcat(path, names_package ? PACKAGE_NOTE : " ", NULL);
    for (unsigned i = 0; i < profile->notes->len; i++) {
        const char *note = profile->notes->pdata[i];
        if (g_str_has_prefix(note, start) && note_names_package(note) == names_package)
            return note + strlen(start);
    }
    return NULL;
}

/* Missing names matter more in running samples than in waiting ones. */
static int64_t importance_of(const MissingSymbols *missing)
{
    return missing->all.weight + 2 * missing->running.weight;
}

/* The path breaks a tie, since the hash table's order differs from run to run. */
static bool is_worse(const MissingSymbols *a, const MissingSymbols *b)
{
    if (importance_of(a) != importance_of(b))
        return importance_of(a) > importance_of(b);
    return strcmp(a->path, b->path) < 0;
}

static char *describe(const Profile *profile, const MissingSymbols *missing)
{
    GString *text = g_string_new(missing->path);
    g_string_append(text, amount_share(missing->nameless, missing->all) >= MIN_SHARE
                              ? " is stripped, so its functions appear as module+offset. "
                              : " has no debug information, so its frames have no lines. ");
    const char *package = note_on(profile, missing->path, true);
    if (package)
        g_string_append_printf(text,
                               "Install the debug symbols of the package %1$s, usually "
                               "%1$s-dbgsym. The program need not be restarted.",
                               package);
    else if (path_is_packaged(missing->path))
        g_string_append(
            text, "Install the debug symbols of its package. The program need not be restarted.");
    else
        g_string_append(
            text,
            "Build it with debug information and do not strip it, or install its debug file.");
    return g_string_free(text, false);
}

char *report_symbol_hint(const Report *report)
{
    g_autoptr(GHashTable) by_module = count_missing_symbols(report);
    const MissingSymbols *worst = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_module);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const MissingSymbols *missing = value;
        if (!note_on(report->profile, missing->path, false) && (!worst || is_worse(missing, worst)))
            worst = missing;
    }
    bool matters = worst && amount_share(worst->all, report_amount(report)) >= MIN_SHARE;
    return matters ? describe(report->profile, worst) : NULL;
}
