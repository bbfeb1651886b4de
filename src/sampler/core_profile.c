#include "sampler/core_profile.h"

#include "sampler/snapshot_builder.h"

Profile *core_profile(const CoreRequest *request, const SymbolOptions *symbols,
                      const FetchOptions *fetch, GError **error)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    Crash crash;
    g_autoptr(Target) target = core_open(request, notes, &crash, error);
    if (!target)
        return NULL;
    Profile *profile = profile_new();
    profile->origin = ORIGIN_CORE;
    profile->unit = UNIT_SAMPLES;
    if (crash.signal) {
        g_autofree char *text = crash_describe_signal(&crash);
        profile->fatal_signal = profile_string(profile, text);
        profile->fatal_tid = crash.tid;
    }
    for (unsigned i = 0; i < notes->len; i++)
        profile_add_note(profile, "%s", (const char *)notes->pdata[i]);

    g_autoptr(SnapshotBuilder) builder = snapshot_builder_new(profile, target, symbols, NULL);
    snapshot_builder_add_snapshot(builder, (Snapshot){.weight = 1});
    snapshot_builder_finish(builder, fetch);
    return profile;
}
