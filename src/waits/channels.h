/* Describes a process's descriptors as Channels: what each is for, and what is queued on it. */
#pragma once

#include "profile/evidence.h"
#include "waits/context.h"

typedef struct ChannelReader ChannelReader;

/* It keeps what it learns about the machine's sockets, so use it for one moment only. */
ChannelReader *channel_reader_new(Waits *waits);
void channel_reader_free(ChannelReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChannelReader, channel_reader_free)

/* Describes all but the channel's peers. */
Channel channel_read(ChannelReader *reader, const Descriptor *descriptor);

/* Finds the processes at the other end of a channel that process `pid` waits on with `flow`. */
void channel_find_peers(ChannelReader *reader, const Descriptor *descriptor, pid_t pid, Flow flow,
                        Channel *channel);
