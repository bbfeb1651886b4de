#include "output/trail.h"

#include "analysis/essential.h"

struct Trails {
    GHashTable *all, *by_sample;
};

bool frames_read_alike(const Frame *a, const Frame *b)
{
    /* The runtime's frames are printed with no line. */
    return a->function == b->function &&
           unwind_method_is_guess(a->location->unwound_by) ==
               unwind_method_is_guess(b->location->unwound_by) &&
           (frame_is_runtime(a) ||
            (a->file == b->file && a->line == b->line && a->inlined == b->inlined));
}

static guint trail_hash(const void *key)
{
    const Trail *trail = key;
    return g_direct_hash(trail->caller) * 31 +
           (trail->frame ? g_direct_hash(trail->frame->function) : 0);
}

static gboolean trail_equal(const void *left, const void *right)
{
    const Trail *a = left, *b = right;
    return a->caller == b->caller &&
           (a->caller ? frames_read_alike(a->frame, b->frame) : a->end == b->end);
}

Trails *trails_new(void)
{
    Trails *trails = g_new(Trails, 1);
    trails->all = g_hash_table_new_full(trail_hash, trail_equal, g_free, NULL);
    trails->by_sample = g_hash_table_new(NULL, NULL);
    return trails;
}

void trails_free(Trails *trails)
{
    g_hash_table_unref(trails->all);
    g_hash_table_unref(trails->by_sample);
    g_free(trails);
}

static Trail *intern(Trails *trails, Trail key)
{
    Trail *trail = g_hash_table_lookup(trails->all, &key);
    if (!trail) {
        trail = g_memdup2(&key, sizeof key);
        g_hash_table_add(trails->all, trail);
    }
    return trail;
}

Trail *trails_get(Trails *trails, const Sample *sample)
{
    Trail *trail = g_hash_table_lookup(trails->by_sample, sample);
    if (trail)
        return trail;
    g_autoptr(GPtrArray) frames = essential_frames(sample);
    trail = intern(trails, (Trail){.end = sample->stack_end});
    for (unsigned i = frames->len; i > 0; i--)
        trail = intern(trails, (Trail){.frame = frames->pdata[i - 1],
                                       .caller = trail,
                                       .end = trail->end,
                                       .length = trail->length + 1});
    g_hash_table_insert(trails->by_sample, (void *)sample, trail);
    return trail;
}

const Frame *trail_reminder(const Trail *trail)
{
    for (const Trail *own = trail; own->frame; own = own->caller)
        if (own->frame->function->has_symbol && !frame_is_runtime(own->frame) &&
            !g_str_has_prefix(own->frame->function->name, "System."))
            return own->frame;
    return trail->frame;
}
