#include "profile/evidence.h"

static const char *const kind_names[] = {"other", "listener", "accepted", "outgoing", "pipe",
                                         "fifo",  "terminal", "notify",   "wakeup"};
static const char *const state_names[] = {"open", "connecting", "unaccepted", "peer_closed"};
static const char *const speaker_names[] = {"unknown", "nobody", "self", "peer"};

const EnumNames channel_kinds = {kind_names, G_N_ELEMENTS(kind_names)};
const EnumNames channel_states = {state_names, G_N_ELEMENTS(state_names)};
const EnumNames speakers = {speaker_names, G_N_ELEMENTS(speaker_names)};

static void watch_list_free(void *data)
{
    WatchList *list = data;
    g_array_unref(list->tids);
    g_array_unref(list->watches);
    g_free(list);
}

static void process_evidence_free(void *data)
{
    ProcessEvidence *process = data;
    g_array_unref(process->channels);
    g_ptr_array_unref(process->watch_lists);
    g_array_unref(process->children);
    g_free(process);
}

static void peer_free(void *profile)
{
    profile_free(profile);
}

Evidence *profile_evidence(Profile *profile)
{
    if (!profile->evidence) {
        profile->evidence = g_new(Evidence, 1);
        *profile->evidence = (Evidence){
            .processes = g_ptr_array_new_with_free_func(process_evidence_free),
            .wakeups = g_array_new(false, false, sizeof(Wakeups)),
            .peers = g_ptr_array_new_with_free_func(peer_free),
        };
    }
    return profile->evidence;
}

void evidence_free(Evidence *evidence)
{
    g_ptr_array_unref(evidence->processes);
    g_array_unref(evidence->wakeups);
    g_ptr_array_unref(evidence->peers);
    g_free(evidence);
}

ProcessEvidence *evidence_add_process(Evidence *evidence, pid_t pid)
{
    ProcessEvidence *process = g_new(ProcessEvidence, 1);
    *process = (ProcessEvidence){
        .pid = pid,
        .channels = g_array_new(false, false, sizeof(Channel)),
        .watch_lists = g_ptr_array_new_with_free_func(watch_list_free),
        .children = g_array_new(false, false, sizeof(pid_t)),
    };
    g_ptr_array_add(evidence->processes, process);
    return process;
}

WatchList *evidence_add_watch_list(ProcessEvidence *process)
{
    WatchList *list = g_new(WatchList, 1);
    *list = (WatchList){g_array_new(false, false, sizeof(pid_t)),
                        g_array_new(false, false, sizeof(Watch))};
    g_ptr_array_add(process->watch_lists, list);
    return list;
}
