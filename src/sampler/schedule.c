#include "sampler/schedule.h"

enum {
    /* stackshot is busy for at most half of the time, and the target paused for a fifth. */
    INTERVAL_PER_BUSY_TIME = 2,
    INTERVAL_PER_PAUSE = 5,
    COST_SMOOTHING = 8,
    /*
     * With Plan.keep, slots grow as the run does, so that each kept snapshot has about this many.
     */
    SLOTS_PER_KEPT = 8,
    NEGLIGIBLE_SHORTFALL = 3,
};

/* A longer delay means that stackshot was suspended, and is not added to a snapshot's weight. */
#define MAX_DELAY_NS (NS_PER_SECOND / 2)

bool schedule_next(Schedule *schedule, GRand *random, int64_t *moment)
{
    const Plan *plan = &schedule->plan;
    int64_t length = MAX(plan->interval_ns, schedule->min_interval_ns);
    if (plan->keep)
        length = MAX(length, schedule->slot_start / plan->keep / SLOTS_PER_KEPT);
    if (plan->samples && schedule->taken >= plan->samples)
        return false;
    if (plan->duration_ns) {
        int64_t left = plan->duration_ns - schedule->slot_start;
        if (left < plan->interval_ns / 2 && schedule->taken > 0)
            return false;
        length = MIN(length, left);
    }
    schedule->slot_length = length;
    double fraction = plan->samples == 1 ? 0 : g_rand_double(random);
    *moment = schedule->slot_start + (int64_t)(fraction * (double)length);
    return true;
}

int64_t schedule_close_slot(Schedule *schedule, int64_t time)
{
    /* The snapshot also stands for any whole slots that passed before it could be taken. */
    int64_t late = time - (schedule->slot_start + schedule->slot_length);
    int64_t missed = MAX(late, 0) / schedule->slot_length * schedule->slot_length;
    schedule->slot_start += schedule->slot_length + missed;
    schedule->taken++;
    if (missed <= MAX_DELAY_NS)
        return schedule->slot_length + missed;
    schedule->unobserved_ns += missed;
    return schedule->slot_length;
}

void schedule_note_cost(Schedule *schedule, int64_t busy_ns, int64_t pause_ns)
{
    int64_t wanted = MAX(busy_ns * INTERVAL_PER_BUSY_TIME, pause_ns * INTERVAL_PER_PAUSE);
    /* One slow snapshot, as when a library is first opened, must not slow the next hundred. */
    wanted = MIN(wanted, 4 * schedule->slot_length);
    schedule->min_interval_ns += (wanted - schedule->min_interval_ns) / COST_SMOOTHING;
}

bool schedule_fell_behind(const Schedule *schedule)
{
    int64_t due = (schedule->slot_start - schedule->unobserved_ns) / schedule->plan.interval_ns;
    return !schedule->plan.keep && due - schedule->taken > MAX(due / 10, NEGLIGIBLE_SHORTFALL);
}

GArray *schedule_thin_out(const Profile *profile, unsigned count, GRand *random)
{
    GArray *indexes = g_array_new(false, false, sizeof(unsigned));
    unsigned total = profile->snapshots->len, index = 0;
    double weight_per_kept =
        (double)profile_snapshot(profile, total - 1)->cumulative_weight / count;
    for (unsigned kept = 0; kept < count; kept++, index++) {
        double moment = (kept + g_rand_double(random)) * weight_per_kept;
        while (total - index > count - kept &&
               (double)profile_snapshot(profile, index)->cumulative_weight < moment)
            index++;
        g_array_append_val(indexes, index);
    }
    return indexes;
}
