#include "sampler/lookout.h"

#include <math.h>

#include "sampler/hits.h"
#include "target/clock.h"

#define LONGEST_WATCH_NS (50 * NS_PER_MS)
#define SHORTEST_SLOT_NS (100 * NS_PER_US)
#define LEAST_DUTY 0.01

enum {
    HITS_PER_WATCH = 48,
    WATCHES_PER_SLOT = 4, /* the longest that one lasts, if it sees little */
    /* No thread takes more than one part in so many of the memory that is left. */
    PARTS_AT_FIRST = 32,
    PARTS_WHEN_BUSY = 4,
};

typedef enum {
    ALWAYS_WATCHING,
    BEFORE_WATCH,
    WATCHING,
    AFTER_WATCH,
} Stage;

struct Lookout {
    Vigil *vigil;
    HitReader reader;
    Tripwire *tripwire;
    bool is_large;
    Stage stage;
    int64_t credit_ns, ticked_at;

    unsigned door_of[MOST_BREAKPOINTS + 1]; /* each wire's; the probe is the wire after those */
    unsigned door_count;
    unsigned hits_at[MOST_DOORS];

    /* The times from here on are on the thread's clock. */
    Watch *watch;   /* NULL between them */
    Watch *witness; /* the latest, which stands for the time that is not watched */
    bool is_cut;    /* it has missed hits, so it takes no more */
    unsigned hit_count, last_wire;
    int64_t watch_began, last_hit, accounted;
    int64_t slot_began, slot_length, watch_due;
    int64_t slot_began_at; /* on the monotonic clock */
};

static unsigned busiest_door(const Lookout *lookout)
{
    unsigned busiest = 0;
    for (unsigned i = 1; i < lookout->reader.doors->count; i++)
        busiest = lookout->hits_at[i] > lookout->hits_at[busiest] ? i : busiest;
    return busiest;
}

/* With more doors than breakpoints, each watch takes some at random. The busiest is probed. */
static bool arm(Lookout *lookout, bool wants_probe, unsigned hits)
{
    const Doors *doors = lookout->reader.doors;
    unsigned most = MOST_BREAKPOINTS - wants_probe;
    bool rotates = doors->count > most;
    unsigned first = rotates
                         ? (unsigned)g_rand_int_range(lookout->vigil->random, 0, (int)doors->count)
                         : busiest_door(lookout);
    lookout->door_count = MIN(doors->count, most);
    uint64_t addresses[MOST_BREAKPOINTS + 1];
    unsigned probed = first;
    for (unsigned i = 0; i < lookout->door_count; i++) {
        unsigned door = lookout->door_of[i] = (first + i) % doors->count;
        addresses[i] = doors->list[door].code.start;
        probed = lookout->hits_at[door] > lookout->hits_at[probed] ? door : probed;
    }
    lookout->door_of[lookout->door_count] = probed;
    addresses[lookout->door_count] = doors->list[probed].second_instruction;
    bool has_probe = wants_probe && addresses[lookout->door_count];
    return tripwire_arm(lookout->tripwire, addresses, lookout->door_count + has_probe, hits);
}

static unsigned affordable_hits(const Lookout *lookout)
{
    return (unsigned)(MAX(lookout->credit_ns, 0) / lookout->vigil->hit_ns);
}

static void open_watch(Lookout *lookout)
{
    const Task *task = lookout->reader.task;
    lookout->watch = watch_new(task->process->pid, task->tid, clock_now() - lookout->vigil->start);
    lookout->watch->scale = (double)lookout->reader.doors->count / lookout->door_count;
    lookout->is_cut = false;
    lookout->hit_count = 0;
    lookout->watch_began = lookout->last_hit = tripwire_cpu_ns(lookout->tripwire);
}

/* If it fails, with errno set, the slot goes unwatched. */
static bool begin_watch(Lookout *lookout, Stage stage)
{
    bool is_brief = stage == WATCHING;
    if (arm(lookout, is_brief, is_brief ? HITS_PER_WATCH : affordable_hits(lookout))) {
        lookout->stage = stage;
        open_watch(lookout);
        return true;
    }
    int code = errno;
    tripwire_disarm(lookout->tripwire);
    lookout->stage = AFTER_WATCH;
    /* It is charged for, so that it is not soon tried again. */
    lookout->credit_ns -= lookout->vigil->hit_ns * HITS_PER_WATCH;
    lookout->vigil->lapse = is_exit_error(code) ? lookout->vigil->lapse : code;
    errno = code;
    return false;
}

static void time_hit(Lookout *lookout, const Hit *hit)
{
    Watch *watch = lookout->watch;
    int64_t gap = hit->cpu_ns - lookout->last_hit;
    bool is_probe = hit->wire == lookout->door_count && lookout->last_wire < lookout->door_count &&
                    lookout->door_of[lookout->last_wire] == lookout->door_of[hit->wire];
    if (lookout->hit_count++ == 0)
        watch->edges_ns[0] = gap;
    else
        g_array_append_val(is_probe ? watch->probes : watch->gaps, gap);
    lookout->last_hit = hit->cpu_ns;
    lookout->last_wire = hit->wire;
}

static void read_hits(Lookout *lookout)
{
    for (Hit hit; tripwire_next(lookout->tripwire, &hit);) {
        lookout->credit_ns -= lookout->vigil->hit_ns;
        if (!lookout->watch || lookout->is_cut) {
            lookout->accounted += lookout->vigil->hit_ns;
            continue;
        }
        time_hit(lookout, &hit);
        lookout->is_cut = hit.is_last;
        if (hit.wire < lookout->door_count && lookout->reader.task) {
            lookout->hits_at[lookout->door_of[hit.wire]]++;
            StackEnd end =
                hit_reader_add(&lookout->reader, lookout->door_of[hit.wire], &hit, lookout->watch);
            if (end != STACK_COMPLETE)
                tripwire_deepen(lookout->tripwire, &hit);
        }
    }
}

/* Gives the time from the last that was accounted for up to `cpu_ns` to the latest watch. */
static void account_unwatched(Lookout *lookout, int64_t cpu_ns)
{
    if (lookout->witness)
        lookout->witness->unwatched_ns += MAX(cpu_ns - lookout->accounted, 0);
    lookout->accounted = MAX(cpu_ns, lookout->accounted);
}

static void end_watch(Lookout *lookout)
{
    Watch *watch = g_steal_pointer(&lookout->watch);
    Vigil *vigil = lookout->vigil;
    int64_t end = lookout->is_cut ? lookout->last_hit : tripwire_cpu_ns(lookout->tripwire);
    watch->edges_ns[1] = end - lookout->last_hit;
    lookout->witness = watch->allocated->len > 0 ? watch : NULL;
    if (lookout->stage == WATCHING)
        account_unwatched(lookout, lookout->watch_began);
    lookout->accounted = MAX(lookout->accounted, lookout->watch_began) + end - lookout->watch_began;
    int64_t hit_ns = watch_hit_ns(watch);
    vigil->hit_ns = hit_ns > 0 ? (3 * vigil->hit_ns + hit_ns) / 4 : vigil->hit_ns;
    if (lookout->witness)
        g_ptr_array_add(vigil->watches, watch);
    else
        watch_free(watch);
}

static void stop_watching(Lookout *lookout)
{
    tripwire_disarm(lookout->tripwire);
    read_hits(lookout);
    if (lookout->watch)
        end_watch(lookout);
}

static void enlarge(Lookout *lookout)
{
    Vigil *vigil = lookout->vigil;
    if (lookout->is_large)
        return;
    lookout->is_large = true;
    vigil->spare_bytes += (int64_t)tripwire_size(lookout->tripwire);
    int64_t share = MAX(vigil->spare_bytes, 0) / MAX(vigil->small_count, (unsigned)PARTS_WHEN_BUSY);
    tripwire_enlarge(lookout->tripwire, (size_t)share);
    vigil->spare_bytes -= (int64_t)tripwire_size(lookout->tripwire);
    vigil->small_count--;
}

/* A slot lasts as long as it takes to earn one watch, and to pay off any debt. */
static void begin_slot(Lookout *lookout)
{
    const Vigil *vigil = lookout->vigil;
    int64_t now = clock_now(), cpu_ns = tripwire_cpu_ns(lookout->tripwire);
    double duty =
        (double)(cpu_ns - lookout->slot_began) / (double)MAX(now - lookout->slot_began_at, 1);
    int64_t cost = 2 * vigil->hit_ns * HITS_PER_WATCH - MIN(lookout->credit_ns, 0);
    /* A thread that was at rest until this burst gives no hint of how long it will run. */
    duty = lookout->stage == ALWAYS_WATCHING ? sqrt(duty) : duty;
    lookout->slot_length = MAX(
        (int64_t)(CLAMP(duty, LEAST_DUTY, 1) * (double)cost / vigil->cost_share), SHORTEST_SLOT_NS);
    lookout->slot_began = cpu_ns;
    lookout->slot_began_at = now;
    lookout->watch_due =
        lookout->accounted + (int64_t)(g_rand_double(vigil->random) * (double)lookout->slot_length);
    lookout->stage = BEFORE_WATCH;
    enlarge(lookout);
}

/* This gives the allocations their place in time, and other doors their turn. */
static void begin_next_watch(Lookout *lookout)
{
    lookout->slot_began = lookout->watch_began;
    lookout->slot_began_at = lookout->vigil->start + lookout->watch->time_ns;
    if (lookout->watch->scale > 1) {
        stop_watching(lookout);
        begin_watch(lookout, ALWAYS_WATCHING);
    } else {
        end_watch(lookout);
        open_watch(lookout);
    }
}

static void go_on_watching(Lookout *lookout)
{
    const Watch *watch = lookout->watch;
    if (lookout->is_cut || lookout->credit_ns < 0) {
        stop_watching(lookout);
        begin_slot(lookout);
        return;
    }
    tripwire_extend(lookout->tripwire, affordable_hits(lookout));
    bool is_old = clock_now() - lookout->vigil->start - watch->time_ns > LONGEST_WATCH_NS;
    if (is_old && (lookout->hit_count > 0 || watch->scale > 1))
        begin_next_watch(lookout);
}

static bool is_rich(const Lookout *lookout)
{
    return lookout->credit_ns > LOOKOUT_CREDIT_NS / 2;
}

static void end_slot(Lookout *lookout, int64_t cpu_ns)
{
    account_unwatched(lookout, cpu_ns);
    if (is_rich(lookout))
        begin_watch(lookout, ALWAYS_WATCHING);
    else
        begin_slot(lookout);
}

static void earn_credit(Lookout *lookout)
{
    int64_t now = clock_now();
    int64_t earned = (int64_t)(lookout->vigil->cost_share * (double)(now - lookout->ticked_at));
    lookout->credit_ns = MIN(lookout->credit_ns + earned, LOOKOUT_CREDIT_NS);
    lookout->ticked_at = now;
}

static bool is_brief_watch_over(const Lookout *lookout, int64_t cpu_ns)
{
    int64_t longest =
        lookout->slot_length / WATCHES_PER_SLOT + lookout->hit_count * lookout->vigil->hit_ns;
    return lookout->is_cut || lookout->hit_count >= 2 * HITS_PER_WATCH ||
           cpu_ns - lookout->watch_began > longest;
}

static bool is_slot_over(Lookout *lookout, int64_t cpu_ns)
{
    return (lookout->stage != WATCHING && !tripwire_is_runnable(lookout->tripwire) &&
            is_rich(lookout)) ||
           (lookout->stage == AFTER_WATCH && cpu_ns - lookout->slot_began >= lookout->slot_length);
}

/* A brief watch that began in a sleep would favour whatever the thread does first on waking. */
void lookout_tick(Lookout *lookout)
{
    earn_credit(lookout);
    read_hits(lookout);
    int64_t cpu_ns = tripwire_cpu_ns(lookout->tripwire);
    if (lookout->stage == ALWAYS_WATCHING) {
        go_on_watching(lookout);
    } else if (is_slot_over(lookout, cpu_ns)) {
        end_slot(lookout, cpu_ns);
    } else if (lookout->stage == BEFORE_WATCH) {
        if (cpu_ns >= lookout->watch_due && tripwire_is_runnable(lookout->tripwire))
            begin_watch(lookout, WATCHING);
    } else if (lookout->stage == WATCHING && is_brief_watch_over(lookout, cpu_ns)) {
        stop_watching(lookout);
        lookout->stage = AFTER_WATCH;
    }
}

Lookout *lookout_new(Vigil *vigil, Task *task, const Doors *doors, bool expects_much)
{
    Tripwire *tripwire = tripwire_new(task, (size_t)MAX(vigil->spare_bytes, 0) / PARTS_AT_FIRST);
    if (!tripwire)
        return NULL;
    Lookout *lookout = g_new(Lookout, 1);
    *lookout = (Lookout){
        .vigil = vigil,
        .reader = {vigil->profile, vigil->stacks, vigil->locations, vigil->classes, task,
                   .doors = doors},
        .tripwire = tripwire,
        .credit_ns = expects_much ? LOOKOUT_CREDIT_NS : vigil->spare_ns / 2,
        .ticked_at = clock_now(),
        .slot_began_at = clock_now(),
    };
    vigil->spare_ns -= expects_much ? 0 : lookout->credit_ns;
    vigil->spare_bytes -= (int64_t)tripwire_size(tripwire);
    vigil->small_count++;
    if (expects_much)
        enlarge(lookout);
    if (!begin_watch(lookout, ALWAYS_WATCHING)) {
        int code = errno;
        g_clear_pointer(&lookout, lookout_free);
        errno = code;
    }
    return lookout;
}

void lookout_forget_task(Lookout *lookout)
{
    lookout->reader.task = NULL;
}

void lookout_free(Lookout *lookout)
{
    Vigil *vigil = lookout->vigil;
    bool is_exact = lookout->stage == ALWAYS_WATCHING;
    stop_watching(lookout);
    if (!is_exact || lookout->is_cut)
        account_unwatched(lookout, tripwire_cpu_ns(lookout->tripwire));
    vigil->spare_ns = MIN(vigil->spare_ns + lookout->credit_ns, LOOKOUT_CREDIT_NS);
    vigil->small_count -= !lookout->is_large;
    vigil->spare_bytes += (int64_t)tripwire_size(lookout->tripwire);
    tripwire_free(lookout->tripwire);
    g_free(lookout);
}
