/* Adds Evidence to a profile that is written by hand: see profile_builder.h. */
#pragma once

#include "profile/evidence.h"
#include "support/profile_builder.h"

#define SECONDS(count) ((int64_t)((count)*NS_PER_SECOND))

/* The evidence of the builder's current process. It is complete unless a test says otherwise. */
ProcessEvidence *process_evidence(ProfileBuilder *builder);

/*
 * add_channel(builder, kind, name, ...): the rest are members of Channel. A time that is left out
 * is unknown. Returns its descriptor.
 */
#define add_channel(builder, channel_kind, ...)                                                    \
    add_channel_spec(builder, (Channel){.kind = channel_kind, .name = __VA_ARGS__})
int add_channel_spec(ProfileBuilder *builder, Channel channel);

/* Makes the current thread watch a descriptor, besides any that it watches already. */
void watch(ProfileBuilder *builder, int fd, Flow flow);

/* Returns a builder that has this process and its main thread, to give to add_peer. */
ProfileBuilder *peer_new(pid_t pid, const char *program);
/* Makes `peer`, which is freed, a peer of the builder's profile, and a child if `is_child`. */
void add_peer(ProfileBuilder *builder, ProfileBuilder *peer, bool is_child);
