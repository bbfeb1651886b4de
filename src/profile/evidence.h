/*
 * Evidence is what was read once, when sampling ended, to tell a hung process from an idle one: the
 * state of its sockets and pipes, which threads watch them, and a short profile of each local
 * process that it waits for. Only the findings use it.
 */
#pragma once

#include "profile/profile.h"

enum {
    MAX_PEER_PROFILES = 24,
};

typedef enum {
    CHANNEL_OTHER,
    CHANNEL_LISTENER, /* or a datagram socket that is bound to a service's address */
    CHANNEL_ACCEPTED,
    CHANNEL_OUTGOING,
    CHANNEL_PIPE, /* or one of a pair of sockets */
    CHANNEL_FIFO,
    CHANNEL_TERMINAL,
    CHANNEL_NOTIFY, /* inotify and other notices from the kernel */
    CHANNEL_WAKEUP, /* an eventfd, a timerfd or the like, which the program itself sets off */
} ChannelKind;

typedef enum {
    CHANNEL_OPEN,
    CHANNEL_CONNECTING,
    CHANNEL_UNACCEPTED, /* it is connected, but the server has not accepted it */
    CHANNEL_PEER_CLOSED,
} ChannelState;

typedef enum {
    SPEAKER_UNKNOWN,
    SPEAKER_NOBODY,
    SPEAKER_SELF,
    SPEAKER_PEER,
} Speaker;

/* One file descriptor. Only TCP has the speaker, the times and the totals. */
typedef struct {
    int fd;
    ChannelKind kind;
    ChannelState state;
    const char *name;          /* the address of a listener or of the other end, or a path */
    int64_t inode, peer_inode; /* the two ends of a pipe have the same one */
    Speaker last_speaker;
    int64_t quiet_ns;       /* since data last went either way; -1 if unknown */
    int64_t sent, received; /* bytes, since it was opened */
    int64_t unread;         /* bytes, or a listener's connections */
    int64_t unread_ns;      /* the oldest of those has waited at least this long; -1 if unknown */
    int64_t unsent;         /* bytes that the other end has not taken */
    /* The processes at the other end, or a listener's first client. Often not looked up. */
    unsigned peer_count;
    Holder peers[MAX_HOLDERS];
    bool may_have_more_peers; /* some processes could not be searched */
} Channel;

typedef struct {
    int fd;
    Flow flow; /* FLOW_NONE for both directions */
} Watch;

/* The descriptors of one epoll set, or of one other call that threads wait in. */
typedef struct {
    GArray *tids;    /* pid_t: the threads that last waited on them */
    GArray *watches; /* Watch */
} WatchList;

typedef struct {
    pid_t pid, parent;
    bool is_complete;       /* `channels` has all its sockets, and `watch_lists` all its waits */
    bool catches_alarm;     /* SIGALRM, with which a program can put a time limit on any wait */
    bool awaits_signals;    /* it catches one of the signals that are used to control a daemon */
    GArray *channels;       /* Channel */
    GPtrArray *watch_lists; /* WatchList */
    GArray *children;       /* pid_t */
} ProcessEvidence;

typedef struct {
    pid_t tid;
    int64_t count;
} Wakeups;

struct Evidence {
    GPtrArray *processes; /* ProcessEvidence */
    GArray *wakeups;      /* Wakeups, for each thread that woke during sampling */
    GPtrArray *peers;     /* Profile. Each has evidence of its own, but no peers. */
};

extern const EnumNames channel_kinds, channel_states, speakers;

/* Returns the profile's evidence, and first gives it an empty one if it has none. */
Evidence *profile_evidence(Profile *profile);
void evidence_free(Evidence *evidence);

ProcessEvidence *evidence_add_process(Evidence *evidence, pid_t pid);
WatchList *evidence_add_watch_list(ProcessEvidence *process);

/* A channel of which nothing more is known. */
static inline Channel channel_of(int fd, ChannelKind kind)
{
    return (Channel){.fd = fd, .kind = kind, .name = "", .quiet_ns = -1, .unread_ns = -1};
}
