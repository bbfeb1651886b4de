#include "watch/progress.h"

enum {
    /* A thread that is no event loop must be seen to return this often for each stall. */
    VISITS_PER_STALL = 4,
    PAGE_SIZE_FOR_PLACES = 4096,
    /* The most bytes of code, and of stack, between the two calls of one wrapper in glibc. */
    MAX_TWIN_CODE = 256,
    MAX_TWIN_STACK = 64,
};

uint64_t progress_place_at(uint64_t pc, uint64_t sp)
{
    return pc * PAGE_SIZE_FOR_PLACES + sp % PAGE_SIZE_FOR_PLACES;
}

static bool are_twins(uint64_t a, uint64_t b)
{
    int64_t code = (int64_t)(a / PAGE_SIZE_FOR_PLACES) - (int64_t)(b / PAGE_SIZE_FOR_PLACES);
    return code != 0 && ABS(code) <= MAX_TWIN_CODE &&
           (a - b + MAX_TWIN_STACK) % PAGE_SIZE_FOR_PLACES <= 2UL * MAX_TWIN_STACK;
}

const Place *progress_usual_wait(const Progress *progress)
{
    const Place *best = NULL;
    for (unsigned i = 0; i < MAX_PLACES; i++) {
        const Place *place = &progress->places[i];
        if (place->visits > 0 && place->kind != PLACE_BLOCKED &&
            (!best || place->kind > best->kind ||
             (place->kind == best->kind && place->visits > best->visits)))
            best = place;
    }
    return best;
}

bool progress_can_stall(const Progress *progress)
{
    const Place *usual = progress_usual_wait(progress);
    return usual && (usual->kind == PLACE_EVENT_LOOP ||
                     usual->visits >= VISITS_PER_STALL * (progress->stalls + 1));
}

/* Once a process has started a thread, glibc makes each call from another instruction. */
static void follow_moved_wait(Progress *progress, const Reading *reading)
{
    for (unsigned i = 0; i < MAX_PLACES; i++) {
        Place *place = &progress->places[i];
        if (place->kind == reading->kind && are_twins(place->place, reading->place))
            place->place = reading->place;
    }
}

/* A new place takes the slot of the least visited one that is not the usual wait. */
static void count_visit(Progress *progress, const Reading *reading)
{
    follow_moved_wait(progress, reading);
    const Place *usual = progress_usual_wait(progress);
    Place *slot = NULL;
    for (unsigned i = 0; i < MAX_PLACES; i++) {
        Place *place = &progress->places[i];
        if (place->visits > 0 && place->place == reading->place) {
            place->visits += place->visits < G_MAXUINT;
            return;
        }
        if (place != usual && (!slot || place->visits < slot->visits))
            slot = place;
    }
    *slot = (Place){reading->place, reading->kind, 1};
}

static bool is_at_rest(const Progress *progress, const Reading *reading)
{
    const Place *usual = progress_usual_wait(progress);
    return reading->is_asleep &&
           (reading->is_idle_place || (usual && usual->place == reading->place));
}

/* A stall may well read a file or write a log, but seldom does all that serving does. */
static bool has_served(const Progress *progress, const Reading *reading)
{
    return (reading->has_read || reading->has_written) &&
           (reading->has_read || !progress->usually_reads) &&
           (reading->has_written || !progress->usually_writes);
}

/* A sleep counts only if it is not known to have been somewhere else. */
static bool has_moved_on(const Progress *progress, const Reading *reading)
{
    return has_served(progress, reading) ||
           (reading->sleeps > 0 && !reading->is_asleep && !progress->last.is_asleep);
}

int64_t progress_update(Progress *progress, const Reading *reading)
{
    const Reading last = progress->last;
    if (reading->is_asleep && (reading->has_run || !last.time_ns))
        count_visit(progress, reading);
    /* Whatever happened between two readings is taken to have happened midway. */
    int64_t midway = last.time_ns ? (last.time_ns + reading->time_ns) / 2 : reading->time_ns;
    int64_t since = progress->away_since_ns;
    bool is_resting = is_at_rest(progress, reading);
    bool has_returned = is_resting || has_moved_on(progress, reading);
    if (is_resting && !since) {
        progress->usually_reads |= reading->has_read;
        progress->usually_writes |= reading->has_written;
    }
    progress->away_since_ns = is_resting ? 0 : has_returned || !since ? midway : since;
    progress->last = *reading;
    if (!has_returned || !since)
        return 0;
    progress->returned_at_ns = midway;
    return midway - since;
}
