#include "runtimes/go/waits.h"

#define WORD sizeof(uint64_t)

enum {
    /* The frames of a wait, from the innermost: gopark, the runtime's function, and its callers. */
    PARKING_FRAME = 1,
    MAX_WAIT_FRAMES = 8,
    /* Offsets of the semaphores in sync's types. */
    MUTEX_SEMAPHORE = 4,
    WRITER_SEMAPHORE = 8,
    READER_SEMAPHORE = 12,
    GROUP_SEMAPHORE = 8,
    /* Of the element's type in an hchan, which is a word later from Go 1.23. */
    CHANNEL_TYPE = 32,
    MAX_FRAME_SIZE = 256,
};

typedef struct {
    WaitKind kind;
    unsigned offset; /* of the semaphore in the object; 0 if the object is not known */
} SemaphoreUse;

static const char *function_at(const Goroutine *goroutine, unsigned depth)
{
    return depth < goroutine->places->len
               ? ((const GoPlace *)goroutine->places->pdata[depth])->code->name
               : "";
}

/* The depth of semacquire1, or 0. In a build with no inlining, goparkunlock comes before it. */
static unsigned semaphore_depth(const Goroutine *goroutine)
{
    for (unsigned depth = PARKING_FRAME; depth <= GO_MAX_SEMAPHORE_DEPTH; depth++)
        if (g_str_equal(function_at(goroutine, depth), GO_SEMAPHORE_FUNCTION))
            return depth;
    return 0;
}

/* Go 1.19 has one wait reason for them all, and RLock is usually inlined. */
static SemaphoreUse semaphore_use(const Goroutine *goroutine)
{
    unsigned depth = semaphore_depth(goroutine);
    const char *entry = function_at(goroutine, depth + 1),
               *caller = function_at(goroutine, depth + 2);
    if (g_str_has_suffix(caller, "sync.(*Mutex).lockSlow"))
        return (SemaphoreUse){WAIT_MUTEX, MUTEX_SEMAPHORE};
    if (g_str_equal(caller, "sync.(*RWMutex).Lock"))
        return (SemaphoreUse){WAIT_RWLOCK, WRITER_SEMAPHORE};
    if (g_str_equal(caller, "sync.(*WaitGroup).Wait"))
        return (SemaphoreUse){WAIT_JOIN, GROUP_SEMAPHORE};
    if (g_str_has_prefix(entry, "sync.") && strstr(entry, "Mutex"))
        return (SemaphoreUse){WAIT_RWLOCK, READER_SEMAPHORE};
    /* Goroutines take turns to read or accept on one descriptor. */
    if (g_str_has_prefix(entry, "internal/poll."))
        return (SemaphoreUse){WAIT_IO, 0};
    return (SemaphoreUse){g_str_has_prefix(entry, "runtime.gc") ? WAIT_COLLECTOR : WAIT_SEMAPHORE,
                          0};
}

static void identify_io(const Goroutine *goroutine, Wait *wait)
{
    wait->kind = WAIT_IO;
    for (unsigned depth = 0; depth < MAX_WAIT_FRAMES; depth++) {
        const char *name = function_at(goroutine, depth);
        if (!g_str_has_prefix(name, "internal/poll.(*FD)."))
            continue;
        wait->kind = strstr(name, "Accept") ? WAIT_ACCEPT : WAIT_IO;
        wait->flow = strstr(name, "Read") ? FLOW_IN : strstr(name, ".Write") ? FLOW_OUT : FLOW_NONE;
    }
}

static Wait wait_by_reason(const char *reason)
{
    static const struct {
        const char *prefix;
        WaitKind kind;
        Flow flow;
    } kinds[] = {
        {"chan receive", WAIT_CHANNEL, FLOW_IN},  {"chan send", WAIT_CHANNEL, FLOW_OUT},
        {"select", WAIT_CHANNEL, FLOW_NONE},      {"sleep", WAIT_SLEEP, FLOW_NONE},
        {"IO wait", WAIT_IO, FLOW_NONE},          {"sync.Mutex", WAIT_MUTEX, FLOW_NONE},
        {"sync.RWMutex", WAIT_RWLOCK, FLOW_NONE}, {"sync.WaitGroup", WAIT_JOIN, FLOW_NONE},
        {"GC assist", WAIT_COLLECTOR, FLOW_NONE}, {"wait for GC", WAIT_COLLECTOR, FLOW_NONE},
    };
    for (size_t i = 0; reason && i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(reason, kinds[i].prefix))
            return (Wait){.kind = kinds[i].kind, .flow = kinds[i].flow, .function = reason};
    return (Wait){.kind = WAIT_CONDITION, .function = reason};
}

bool go_wait_identify(const Go *go, const GoWaitCache *cache, Parked parked, uint64_t *sudog)
{
    Wait *wait = &parked.goroutine->wait;
    uint8_t reason = parked.g->reason;
    *wait = wait_by_reason(reason < GO_MAX_WAIT_REASONS ? go->layout.reasons[reason] : NULL);
    *sudog = parked.g->waiting;
    if (wait->kind == WAIT_CHANNEL)
        return wait->flow != FLOW_NONE;
    SemaphoreUse use = semaphore_depth(parked.goroutine) ? semaphore_use(parked.goroutine)
                                                         : (SemaphoreUse){wait->kind, 0};
    wait->kind = use.kind;
    if (wait->kind == WAIT_IO)
        identify_io(parked.goroutine, wait);
    *sudog = bytes_u64(parked.caller_frame, cache->sudog_offset);
    return use.offset > 0;
}

/* A sudog that is not in use has no element. */
static uint64_t semaphore_in(const Go *go, Parked parked, Bytes sudog)
{
    return bytes_u64(sudog, go->layout.sudog.g) == parked.address
               ? bytes_u64(sudog, go->layout.sudog.element)
               : 0;
}

static uint64_t search_frame(const Go *go, GoWaitCache *cache, Parked parked)
{
    uint8_t sudog[GO_MAX_STRUCT_SIZE];
    size_t size = go->layout.sudog.size;
    for (size_t at = 0; at < MIN(parked.caller_frame.size, (size_t)MAX_FRAME_SIZE); at += WORD) {
        uint64_t semaphore = go_read(go, bytes_u64(parked.caller_frame, at), sudog, size)
                                 ? semaphore_in(go, parked, bytes_of(sudog, size))
                                 : 0;
        if (semaphore) {
            cache->sudog_offset = at;
            return semaphore;
        }
    }
    return 0;
}

/* A receive from a channel of time.Time is a sleep, and one of os.Signal is a wait for a signal. */
static WaitKind kind_of_channel(const Go *go, uint64_t channel)
{
    for (uint64_t at = CHANNEL_TYPE; at <= CHANNEL_TYPE + WORD; at += WORD) {
        uint64_t type = go_read_word(go, channel + at);
        if (go_type_is_from(go, type, "time"))
            return WAIT_SLEEP;
        if (go_type_is_from(go, type, "os"))
            return WAIT_SIGNAL;
    }
    return WAIT_CHANNEL;
}

static void refine_receive(const Go *go, GoWaitCache *cache, Goroutine *goroutine)
{
    /* Between chanrecv and the receiver is chanrecv1 or chanrecv2. */
    unsigned depth = PARKING_FRAME + 2;
    void *receiver = depth < goroutine->places->len ? goroutine->places->pdata[depth] : NULL, *kind;
    if (!receiver)
        return;
    if (!g_hash_table_lookup_extended(cache->channel_kinds, receiver, NULL, &kind)) {
        kind = GUINT_TO_POINTER(kind_of_channel(go, goroutine->object));
        g_hash_table_insert(cache->channel_kinds, receiver, kind);
    }
    goroutine->wait.kind = GPOINTER_TO_UINT(kind);
}

void go_wait_find_object(const Go *go, GoWaitCache *cache, Parked parked, Bytes sudog)
{
    Goroutine *goroutine = parked.goroutine;
    if (goroutine->wait.kind == WAIT_CHANNEL) {
        if (bytes_u64(sudog, go->layout.sudog.g) == parked.address)
            goroutine->object = bytes_u64(sudog, go->layout.sudog.channel);
        if (goroutine->object && goroutine->wait.flow == FLOW_IN)
            refine_receive(go, cache, goroutine);
        return;
    }
    uint64_t semaphore = semaphore_in(go, parked, sudog);
    semaphore = semaphore ? semaphore : search_frame(go, cache, parked);
    goroutine->object = semaphore ? semaphore - semaphore_use(goroutine).offset : 0;
}
