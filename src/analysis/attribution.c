#include "analysis/attribution.h"

#include <string.h>

#include "analysis/frame_filter.h"
#include "analysis/libraries.h"
#include "profile/paths.h"

enum {
    MAX_REGEXP_DEPTH = 4,
};

struct Attribution {
    GRegex *library;
    GHashTable *ranks;  /* BlameRank, by Frame */
    GHashTable *blamed; /* Site, by Stack */
    GStringChunk *names;
};

/* How likely a frame is to be the user's own code. A stack's highest rank gets the blame. */
typedef enum {
    BLAME_RUNTIME = 1,
    BLAME_NAMELESS_LIBRARY,
    BLAME_STANDARD_LIBRARY,
    BLAME_LIBRARY,
    BLAME_NAMELESS,
    BLAME_NAMED,
    BLAME_LINE,
    BLAME_MANAGED, /* on a stack with managed code, even native code with lines is runtime */
} BlameRank;

Attribution *attribution_new(GRegex *library)
{
    Attribution *attribution = g_new(Attribution, 1);
    *attribution =
        (Attribution){library, g_hash_table_new(NULL, NULL),
                      g_hash_table_new_full(NULL, NULL, NULL, g_free), g_string_chunk_new(0)};
    return attribution;
}

void attribution_free(Attribution *attribution)
{
    g_hash_table_unref(attribution->ranks);
    g_hash_table_unref(attribution->blamed);
    g_string_chunk_free(attribution->names);
    g_free(attribution);
}

static bool matches(const GRegex *regex, const char *text)
{
    return regex && text && g_regex_match(regex, text, 0, NULL);
}

static bool is_library_code(const Attribution *attribution, const Frame *frame)
{
    return frame_is_library(frame) || matches(attribution->library, frame->function->name) ||
           matches(attribution->library, frame->file) ||
           matches(attribution->library, frame->function->module);
}

static BlameRank compute_blame_rank(const Attribution *attribution, const Frame *frame)
{
    const Function *function = frame->function;
    if (frame_is_runtime(frame) || g_strcmp0(function->module, ALLOCATED_CLASS) == 0)
        return BLAME_RUNTIME;
    if (frame_is_standard_library(frame))
        return BLAME_STANDARD_LIBRARY;
    if (is_library_code(attribution, frame))
        return function->has_symbol ? BLAME_LIBRARY : BLAME_NAMELESS_LIBRARY;
    const char *module = function->module ? function->module : "";
    if (g_str_equal(module, JIT_CODE) || g_str_has_suffix(module, ".exe") ||
        g_str_has_suffix(module, ".dll") || g_str_has_suffix(module, ".exe.so"))
        return BLAME_MANAGED;
    if ((frame->file && frame->line) || frame->runtime == RUNTIME_PYTHON)
        return BLAME_LINE;
    /* A stripped program may export main, which would then get all the blame. */
    return function->has_symbol && !g_str_equal(function->name, "main") ? BLAME_NAMED
                                                                        : BLAME_NAMELESS;
}

static BlameRank blame_rank_of(Attribution *attribution, const Frame *frame)
{
    BlameRank rank = GPOINTER_TO_UINT(g_hash_table_lookup(attribution->ranks, frame));
    if (!rank) {
        rank = compute_blame_rank(attribution, frame);
        g_hash_table_insert(attribution->ranks, (void *)frame, GUINT_TO_POINTER(rank));
    }
    return rank;
}

bool frame_is_users(Attribution *attribution, const Frame *frame)
{
    return blame_rank_of(attribution, frame) > BLAME_LIBRARY;
}

/* A Python function's name lacks its module, and a library's "run" or "get" alone says little. */
static const char *called_name(Attribution *attribution, const Frame *frame)
{
    const char *name = frame->function->name;
    g_autofree char *module = frame->runtime == RUNTIME_PYTHON && frame->file && !strchr(name, '.')
                                  ? path_to_python_module(frame->file)
                                  : NULL;
    g_autofree char *whole = module ? g_strconcat(module, ".", name, NULL) : NULL;
    return whole ? g_string_chunk_insert_const(attribution->names, whole) : name;
}

/*
 * The name of what frames[index] calls: the function that its call instruction asks for, or else
 * the nearest inner frame that has a symbol. NULL if there is neither.
 */
static const char *callee_name(Attribution *attribution, const GPtrArray *frames, unsigned index)
{
    /* A regular expression says more than the method that runs it. */
    for (unsigned i = 0; i < index && index <= MAX_REGEXP_DEPTH; i++)
        if (g_str_has_prefix(((const Frame *)frames->pdata[i])->function->name, REGEXP_PREFIX))
            return ((const Frame *)frames->pdata[i])->function->name;
    for (; index > 0; index--) {
        const Frame *frame = frames->pdata[index], *inner = frames->pdata[index - 1];
        const char *name = inner->function->name;
        if (frame->location->callee && inner->location != frame->location &&
            !g_str_equal(name, SIGNAL_FRAME_NAME))
            return frame->location->callee;
        if (inner->location->is_approximate && inner->inlined)
            continue;
        if (inner->function->has_symbol)
            return called_name(attribution, inner);
    }
    return NULL;
}

GArray *user_sites(Attribution *attribution, const Sample *sample)
{
    GArray *sites = g_array_new(false, false, sizeof(Site));
    g_autoptr(GPtrArray) frames = filtered_frames(sample);
    BlameRank best = BLAME_RUNTIME;
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        BlameRank rank = blame_rank_of(attribution, frame);
        if (rank > best)
            g_array_set_size(sites, 0);
        best = MAX(best, rank);
        bool repeats = sites->len > 0 && !frame->function->has_symbol &&
                       g_array_index(sites, Site, sites->len - 1).frame->function->module ==
                           frame->function->module;
        /* Of methods that only may have been inlined here, the outermost is the most certain. */
        if (rank == best && sites->len > 0 && frame->location->is_approximate &&
            g_array_index(sites, Site, sites->len - 1).frame->location == frame->location)
            g_array_set_size(sites, sites->len - 1);
        if (rank == best && !repeats)
            g_array_append_vals(sites, &(Site){frame, callee_name(attribution, frames, i)}, 1);
    }
    return sites;
}

Site blamed_site(Attribution *attribution, const Sample *sample)
{
    Site *site = g_hash_table_lookup(attribution->blamed, sample->stack);
    if (!site) {
        g_autoptr(GArray) sites = user_sites(attribution, sample);
        site = sites->len ? g_memdup2(sites->data, sizeof *site) : g_new0(Site, 1);
        /* If the whole stack is runtime code, the entry point says more than its internals. */
        if (site->frame && frame_is_runtime(site->frame))
            *site = (Site){.frame = g_array_index(sites, Site, sites->len - 1).frame};
        g_hash_table_insert(attribution->blamed, (void *)sample->stack, site);
    }
    return *site;
}

bool frame_is_main(const Frame *frame)
{
    const char *name = frame->function->name;
    return g_str_equal(name, "main") || g_str_equal(name, "main.main") ||
           g_str_has_suffix(name, "::main") || strstr(name, ":Main(");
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
    if (!frame || !frame->line || frame->location->is_approximate)
        return function_key(frame);
    return g_strdup_printf("%p %p %u", (const void *)frame->function, (const void *)frame->file,
                           frame->line);
}
