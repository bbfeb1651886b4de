#include "sampler/peers.h"

#include <unistd.h>

#include "profile/evidence.h"

#define MAX_TOTAL_NS (2 * NS_PER_SECOND)
#define INTERVAL_NS (10 * NS_PER_MS)

enum {
    SNAPSHOTS = 4,
    MAX_THREADS = 2000, /* a larger process would take too long */
};

typedef struct {
    GHashTable *known; /* the ID of each process that was sampled or queued */
    GQueue awaited;    /* IDs of processes that a thread waits for */
    GQueue children;   /* IDs of other children. A supervisor is only as healthy as they are. */
} Candidates;

static void add_holders(Candidates *candidates, const Holder *holders, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (g_hash_table_add(candidates->known, GINT_TO_POINTER(holders[i].pid)))
            g_queue_push_tail(&candidates->awaited, GINT_TO_POINTER(holders[i].pid));
}

static void add_from_evidence(Candidates *candidates, const ProcessEvidence *process,
                              bool with_children)
{
    for (unsigned i = 0; i < process->channels->len; i++) {
        const Channel *channel = &g_array_index(process->channels, Channel, i);
        add_holders(candidates, channel->peers, channel->peer_count);
    }
    for (unsigned i = 0; with_children && i < process->children->len; i++)
        g_queue_push_tail(&candidates->children,
                          GINT_TO_POINTER(g_array_index(process->children, pid_t, i)));
}

static void add_candidates(Candidates *candidates, const Profile *profile)
{
    bool awaits_signal = false;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Sample *last =
            thread_sample_at(profile->threads->pdata[i], profile->snapshots->len - 1);
        if (!last || !last->wait)
            continue;
        add_holders(candidates, last->wait->holders, last->wait->holder_count);
        awaits_signal |= last->wait->kind == WAIT_SIGNAL;
    }
    for (unsigned i = 0; profile->evidence && i < profile->evidence->processes->len; i++)
        add_from_evidence(candidates, profile->evidence->processes->pdata[i],
                          !profile->is_peer || awaits_signal);
}

/* Returns 0 if there is none left. */
static pid_t next_candidate(Candidates *candidates)
{
    void *pid = g_queue_pop_head(&candidates->awaited);
    while (!pid && !g_queue_is_empty(&candidates->children)) {
        void *child = g_queue_pop_head(&candidates->children);
        pid = g_hash_table_add(candidates->known, child) ? child : NULL;
    }
    return GPOINTER_TO_INT(pid);
}

/* NULL if the process cannot be sampled. */
static Profile *sample_peer(pid_t pid, const SamplerOptions *options, const ModuleSet *modules)
{
    SymbolOptions symbols = *options->symbols;
    symbols.with_arguments = false;
    symbols.only_titles = true; /* its arguments may hold another user's secret */
    SamplerOptions brief = {
        .plan = {.interval_ns = INTERVAL_NS, .samples = SNAPSHOTS},
        .stop_mode = STOP_NONE,
        .symbols = &symbols,
        .known_modules = modules,
        .stop_fd = -1,
        .origin = ORIGIN_ATTACHED,
    };
    g_autofree char *status = procfs_read("/proc/%d/status", pid);
    if (!status || procfs_number(status, "Threads") > MAX_THREADS)
        return NULL;
    g_autoptr(Target) target = target_new(pid, false, NULL);
    g_autoptr(Sampler) sampler = target ? sampler_new(target, &brief) : NULL;
    if (!sampler || !sampler_run(sampler, NULL))
        return NULL;
    g_autoptr(Profile) peer = sampler_finish(sampler, NULL);
    peer->is_peer = true;
    g_ptr_array_set_size(peer->processes, 0);
    return peer->threads->len > 0 && !peer->target_ended ? g_steal_pointer(&peer) : NULL;
}

void peers_sample(Profile *profile, const SamplerOptions *options, const ModuleSet *modules)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_hash_table_add(known, GINT_TO_POINTER(getpid()));
    for (unsigned i = 0; i < profile->threads->len; i++)
        g_hash_table_add(known, GINT_TO_POINTER(((const Thread *)profile->threads->pdata[i])->pid));
    Candidates candidates = {known, G_QUEUE_INIT, G_QUEUE_INIT};
    add_candidates(&candidates, profile);
    GPtrArray *peers = profile_evidence(profile)->peers;
    int64_t deadline = clock_now() + MAX_TOTAL_NS;
    for (pid_t pid; peers->len < MAX_PEER_PROFILES && clock_now() < deadline &&
                    (pid = next_candidate(&candidates));) {
        Profile *peer = sample_peer(pid, options, modules);
        if (!peer)
            continue;
        g_ptr_array_add(peers, peer);
        add_candidates(&candidates, peer);
    }
    g_queue_clear(&candidates.awaited);
    g_queue_clear(&candidates.children);
}
