#include "unwind/locations.h"

#include "profile/shifts.h"

/* A bias is whole pages. This drops the 1 by which a return address is past its call. */
#define BIAS_MASK (~UINT64_C(0xfff))

/* A module as the first process to use it had it. */
typedef struct {
    const char *path; /* interned */
    uint64_t bias;
} FirstUse;

struct Locations {
    Profile *profile;
    GHashTable *entries;
    LocationListener listener;
    GPtrArray *unnamed;     /* RawLocation */
    GHashTable *first_uses; /* FirstUse, by Module */
    GArray *shifts;         /* ModuleShift, reused for each stack */
};

Location *location_new_for(Profile *profile, const RawFrame *raw)
{
    const char *module = raw->module ? module_path(raw->module)
                         : raw->code ? raw->code->module
                                     : NULL;
    Location *location =
        profile_add_location(profile, raw->pc, module, raw->module_address, raw->unwound_by);
    location->may_hold_lock = raw->may_hold_lock;
    location->is_approximate = raw->is_approximate;
    return location;
}

static guint entry_hash(const void *key)
{
    const RawFrame *raw = &((const RawLocation *)key)->raw;
    return (guint)(raw->pc ? raw->pc : (uintptr_t)raw->code + raw->module_address * 31);
}

static gboolean entry_equal(const void *left, const void *right)
{
    const RawFrame *a = &((const RawLocation *)left)->raw, *b = &((const RawLocation *)right)->raw;
    return a->pc == b->pc && a->module == b->module && a->module_address == b->module_address &&
           a->unwound_by == b->unwound_by && a->code == b->code &&
           a->is_approximate == b->is_approximate;
}

Locations *locations_new(Profile *profile, LocationListener listener)
{
    Locations *locations = g_new(Locations, 1);
    *locations = (Locations){profile,
                             g_hash_table_new_full(entry_hash, entry_equal, g_free, NULL),
                             listener,
                             g_ptr_array_new(),
                             g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             g_array_new(false, false, sizeof(ModuleShift))};
    return locations;
}

void locations_free(Locations *locations)
{
    g_hash_table_unref(locations->entries);
    g_ptr_array_unref(locations->unnamed);
    g_hash_table_unref(locations->first_uses);
    g_array_unref(locations->shifts);
    g_free(locations);
}

const Location *locations_intern(Locations *locations, const RawFrame *raw)
{
    RawLocation key = {.raw = *raw};
    RawLocation *entry = g_hash_table_lookup(locations->entries, &key);
    if (!entry) {
        key.location = location_new_for(locations->profile, raw);
        if (locations->listener.on_new)
            locations->listener.on_new(locations->listener.data, raw, key.location);
        entry = g_memdup2(&key, sizeof key);
        g_hash_table_add(locations->entries, entry);
        g_ptr_array_add(locations->unnamed, entry);
    }
    return entry->location;
}

const Stack *locations_intern_stack(Locations *locations, const GArray *frames)
{
    const Stack *stack = NULL;
    for (unsigned i = frames->len; i > 0; i--) {
        const Location *location =
            locations_intern(locations, &g_array_index(frames, RawFrame, i - 1));
        stack = profile_stack(locations->profile, location, stack);
    }
    return stack;
}

static ModuleShift shift_of(Locations *locations, const RawFrame *raw)
{
    uint64_t bias = (raw->pc - raw->module_address) & BIAS_MASK;
    FirstUse *first = g_hash_table_lookup(locations->first_uses, raw->module);
    if (!first) {
        first = g_new(FirstUse, 1);
        *first = (FirstUse){profile_string(locations->profile, module_path(raw->module)), bias};
        g_hash_table_insert(locations->first_uses, raw->module, first);
    }
    return (ModuleShift){.module = first->path, .bytes = (int64_t)(bias - first->bias)};
}

/* Lists the shift of each module in the stack. False if one has two, as when it is loaded twice. */
static bool list_shifts(Locations *locations, const GArray *frames)
{
    GArray *shifts = g_array_set_size(locations->shifts, 0);
    bool is_consistent = true;
    for (unsigned i = 0; i < frames->len; i++) {
        const RawFrame *raw = &g_array_index(frames, RawFrame, i);
        if (!raw->module)
            continue;
        ModuleShift shift = shift_of(locations, raw);
        unsigned known = 0;
        while (known < shifts->len &&
               g_array_index(shifts, ModuleShift, known).module != shift.module)
            known++;
        if (known == shifts->len)
            g_array_append_val(shifts, shift);
        is_consistent &= g_array_index(shifts, ModuleShift, known).bytes == shift.bytes;
    }
    return is_consistent;
}

const Stack *locations_intern_shared_stack(Locations *locations, const GArray *frames,
                                           Thread *thread, int64_t time_ns)
{
    bool can_share = list_shifts(locations, frames);
    for (unsigned i = 0; thread && i < locations->shifts->len; i++) {
        const ModuleShift *shift = &g_array_index(locations->shifts, ModuleShift, i);
        thread_add_shift(thread,
                         (ModuleShift){time_ns, shift->module, can_share ? shift->bytes : 0});
    }
    const Stack *stack = NULL;
    for (unsigned i = frames->len; i > 0; i--) {
        RawFrame raw = g_array_index(frames, RawFrame, i - 1);
        if (can_share && raw.module)
            raw.pc -= (uint64_t)shift_of(locations, &raw).bytes;
        stack = profile_stack(locations->profile, locations_intern(locations, &raw), stack);
    }
    return stack;
}

GPtrArray *locations_take_unnamed(Locations *locations)
{
    GPtrArray *unnamed = locations->unnamed;
    locations->unnamed = g_ptr_array_new();
    return unnamed;
}
