#include "sampler/schedule.h"

enum {
    /* stackshot is busy for at most half of the time, and the target paused for a fifth. */
    INTERVAL_PER_BUSY_TIME = 2,
    INTERVAL_PER_PAUSE = 5,
    COST_SMOOTHING = 8,
    /* With Plan.keep, slots grow with the run, so that this many fall between two kept ones. */
    SLOTS_PER_KEPT = 8,
    NEGLIGIBLE_SHORTFALL = 3,
};

/* A longer delay is Ctrl-Z or the like, and one snapshot must not stand for all of it. */
#define LONGEST_DELAY_NS (NS_PER_SECOND / 2)

bool schedule_next(Schedule *schedule, GRand *random, int64_t *moment)
{
    const Plan *plan = &schedule->plan;
    int64_t length = MAX(plan->interval_ns, schedule->least_interval_ns);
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
    /* Whole slots that went by before the snapshot could be taken are its own too. */
    int64_t late = time - (schedule->slot_start + schedule->slot_length);
    int64_t missed = MAX(late, 0) / schedule->slot_length * schedule->slot_length;
    schedule->slot_start += schedule->slot_length + missed;
    schedule->taken++;
    if (missed <= LONGEST_DELAY_NS)
        return schedule->slot_length + missed;
    schedule->unobserved_ns += missed;
    return schedule->slot_length;
}

void schedule_note_cost(Schedule *schedule, int64_t busy_ns, int64_t pause_ns)
{
    int64_t wanted = MAX(busy_ns * INTERVAL_PER_BUSY_TIME, pause_ns * INTERVAL_PER_PAUSE);
    /* One slow snapshot, as when a library is first opened, must not slow the next hundred. */
    wanted = MIN(wanted, 4 * schedule->slot_length);
    schedule->least_interval_ns += (wanted - schedule->least_interval_ns) / COST_SMOOTHING;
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
    double stretch = (double)profile_snapshot(profile, total - 1)->covered_ns / count;
    for (unsigned kept = 0; kept < count; kept++, index++) {
        double moment = (kept + g_rand_double(random)) * stretch;
        while (total - index > count - kept &&
               (double)profile_snapshot(profile, index)->covered_ns < moment)
            index++;
        g_array_append_val(indexes, index);
    }
    return indexes;
}
