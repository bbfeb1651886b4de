#include "support/evidence_builder.h"

enum {
    FIRST_FD = 3,
};

ProcessEvidence *process_evidence(ProfileBuilder *builder)
{
    Evidence *evidence = profile_evidence(builder->profile);
    for (unsigned i = 0; i < evidence->processes->len; i++)
        if (((ProcessEvidence *)evidence->processes->pdata[i])->pid == builder->pid)
            return evidence->processes->pdata[i];
    ProcessEvidence *process = evidence_add_process(evidence, builder->pid);
    process->is_complete = true;
    return process;
}

int add_channel_spec(ProfileBuilder *builder, Channel channel)
{
    GArray *channels = process_evidence(builder)->channels;
    channel.fd = FIRST_FD + (int)channels->len;
    channel.inode = channel.inode ? channel.inode : (int64_t)builder->pid * 100 + channel.fd;
    channel.peer_inode = channel.kind == CHANNEL_PIPE ? channel.inode : channel.peer_inode;
    channel.quiet_ns = channel.quiet_ns ? channel.quiet_ns : -1;
    channel.unread_ns = channel.unread_ns ? channel.unread_ns : -1;
    while (channel.peer_count < MAX_HOLDERS && channel.peers[channel.peer_count].pid)
        channel.peer_count++;
    g_array_append_val(channels, channel);
    return channel.fd;
}

void watch(ProfileBuilder *builder, int fd, Flow flow)
{
    ProcessEvidence *process = process_evidence(builder);
    const GPtrArray *lists = process->watch_lists;
    WatchList *list = lists->len ? lists->pdata[lists->len - 1] : NULL;
    if (!list || g_array_index(list->tids, pid_t, 0) != builder->thread->tid) {
        list = evidence_add_watch_list(process);
        g_array_append_val(list->tids, builder->thread->tid);
    }
    g_array_append_vals(list->watches, &((Watch){fd, flow}), 1);
}

ProfileBuilder *peer_new(pid_t pid, const char *program)
{
    ProfileBuilder *peer = builder_new(ORIGIN_ATTACHED);
    peer->profile->pid = pid;
    peer->profile->is_peer = true;
    add_process(peer, pid, program);
    add_thread(peer, pid, program);
    process_evidence(peer);
    return peer;
}

void add_peer(ProfileBuilder *builder, ProfileBuilder *peer, bool is_child)
{
    if (is_child)
        g_array_append_val(process_evidence(builder)->children, peer->profile->pid);
    g_ptr_array_add(profile_evidence(builder->profile)->peers, build_profile(peer));
    peer->profile = profile_new();
    builder_free(peer);
}
