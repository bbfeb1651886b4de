#include "sampler/core_profile.h"

#include <inttypes.h>
#include <signal.h>

#include "sampler/collector.h"

static char *signal_text(const CoreFile *core)
{
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
    };
    const char *name = (size_t)core->signal < G_N_ELEMENTS(names) ? names[core->signal] : NULL;
    if (!name)
        return g_strdup_printf("signal %d", core->signal);
    return core->has_fault_address
               ? g_strdup_printf("%s at address 0x%" PRIx64, name, core->fault_address)
               : g_strdup(name);
}

Profile *core_profile(const CoreRequest *request, const SymbolOptions *symbols,
                      const FetchOptions *fetch, GError **error)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Target) target = core_open(request, notes, error);
    if (!target)
        return NULL;
    Profile *profile = profile_new();
    profile->origin = ORIGIN_CORE;
    profile->unit = UNIT_SAMPLES;
    const CoreFile *core = ((const Process *)target->processes->pdata[0])->core;
    if (core->signal) {
        g_autofree char *text = signal_text(core);
        profile->fatal_signal = profile_string(profile, text);
        profile->fatal_tid = g_array_index(core->threads, CoreThread, 0).tid;
    }
    for (unsigned i = 0; i < notes->len; i++)
        profile_add_note(profile, "%s", (const char *)notes->pdata[i]);

    g_autoptr(Collector) collector = collector_new(profile, target, symbols, NULL);
    collector_add_snapshot(collector, NULL, (Snapshot){.weight_ns = 1});
    collector_finish(collector, fetch);
    return profile;
}
