#include "analysis/attribution.h"

#include <string.h>

#include "analysis/essential.h"

struct Attribution {
    GRegex *library;
    GHashTable *merits; /* by Frame */
    GHashTable *blamed; /* Site, by Stack */
};

typedef enum {
    MERIT_RUNTIME = 1,
    MERIT_NAMELESS_HELPER,
    MERIT_HELPER,
    MERIT_NAMELESS,
    MERIT_NAMED,
    MERIT_LINE,
    MERIT_MANAGED, /* under which even native code with lines is only the runtime */
} Merit;

Attribution *attribution_new(GRegex *library)
{
    Attribution *attribution = g_new(Attribution, 1);
    *attribution = (Attribution){library, g_hash_table_new(NULL, NULL),
                                 g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return attribution;
}

void attribution_free(Attribution *attribution)
{
    g_hash_table_unref(attribution->merits);
    g_hash_table_unref(attribution->blamed);
    g_free(attribution);
}

static bool matches(const GRegex *regex, const char *text)
{
    return regex && text && g_regex_match(regex, text, 0, NULL);
}

static bool is_helper(const Attribution *attribution, const Frame *frame)
{
    const Function *function = frame->function;
    const char *module = function->module;
    const char *name = module ? function_module_name(function) : "";
    bool is_library =
        (strstr(name, ".so") && !strstr(name, ".exe")) || g_str_has_suffix(name, ".dll");
    return (is_library && path_is_packaged(module)) || g_str_equal(name, JIT_LIBRARY) ||
           g_str_has_prefix(function->name, "(wrapper ") ||
           (frame->file && g_str_has_prefix(function->name, "runtime.")) ||
           (frame->file && strstr(frame->file, "/.cargo/registry/")) ||
           matches(attribution->library, function->name) ||
           matches(attribution->library, frame->file) || matches(attribution->library, module);
}

static Merit judge(const Attribution *attribution, const Frame *frame)
{
    const Function *function = frame->function;
    if (frame_is_runtime(frame) || g_strcmp0(function->module, ALLOCATED_CLASS) == 0)
        return MERIT_RUNTIME;
    if (is_helper(attribution, frame))
        return function->has_symbol ? MERIT_HELPER : MERIT_NAMELESS_HELPER;
    const char *module = function->module ? function->module : "";
    if (g_str_equal(module, JIT_CODE) || g_str_has_suffix(module, ".exe") ||
        g_str_has_suffix(module, ".dll") || g_str_has_suffix(module, ".exe.so"))
        return MERIT_MANAGED;
    if (frame->file && frame->line)
        return MERIT_LINE;
    /* A stripped program may export main, which would then get all the blame. */
    return function->has_symbol && !g_str_equal(function->name, "main") ? MERIT_NAMED
                                                                        : MERIT_NAMELESS;
}

static Merit merit_of(Attribution *attribution, const Frame *frame)
{
    Merit merit = GPOINTER_TO_UINT(g_hash_table_lookup(attribution->merits, frame));
    if (!merit) {
        merit = judge(attribution, frame);
        g_hash_table_insert(attribution->merits, (void *)frame, GUINT_TO_POINTER(merit));
    }
    return merit;
}

/* The nearest function inside frames[index] that has a name. */
static const char *called_from(const GPtrArray *frames, unsigned index)
{
    for (; index > 0; index--) {
        const Frame *frame = frames->pdata[index], *inner = frames->pdata[index - 1];
        const char *name = inner->function->name;
        if (frame->location->callee && inner->location != frame->location &&
            !g_str_equal(name, SIGNAL_FRAME_NAME))
            return frame->location->callee;
        if (inner->function->has_symbol)
            return name;
    }
    return NULL;
}

GArray *own_sites(Attribution *attribution, const Sample *sample)
{
    GArray *sites = g_array_new(false, false, sizeof(Site));
    g_autoptr(GPtrArray) frames = essential_frames(sample);
    Merit best = MERIT_RUNTIME;
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        Merit merit = merit_of(attribution, frame);
        if (merit > best)
            g_array_set_size(sites, 0);
        best = MAX(best, merit);
        bool repeats = sites->len > 0 && !frame->function->has_symbol &&
                       g_array_index(sites, Site, sites->len - 1).frame->function->module ==
                           frame->function->module;
        if (merit == best && !repeats)
            g_array_append_vals(sites, &(Site){frame, called_from(frames, i)}, 1);
    }
    return sites;
}

Site blamed_site(Attribution *attribution, const Sample *sample)
{
    Site *site = g_hash_table_lookup(attribution->blamed, sample->stack);
    if (!site) {
        g_autoptr(GArray) sites = own_sites(attribution, sample);
        site = sites->len ? g_memdup2(sites->data, sizeof *site) : g_new0(Site, 1);
        /* Where there is only the runtime, what was called says more than its insides. */
        if (site->frame && frame_is_runtime(site->frame))
            *site = (Site){.frame = g_array_index(sites, Site, sites->len - 1).frame};
        g_hash_table_insert(attribution->blamed, (void *)sample->stack, site);
    }
    return *site;
}

/* Offsets tell a reader nothing, so a module's nameless functions count as one. */
char *function_key(const Frame *frame)
{
    if (!frame)
        return g_strdup("");
    const Function *function = frame->function;
    return g_strdup_printf("%p", function->has_symbol ? (const void *)function : function->module);
}

char *line_key(const Frame *frame)
{
    if (!frame || !frame->line)
        return function_key(frame);
    return g_strdup_printf("%p %p %u", (const void *)frame->function, (const void *)frame->file,
                           frame->line);
}
