#include "sampler/timing_notes.h"

#include <math.h>

#include "base/clock.h"

#define MAX_LATE_SHARE 0.15

void timing_note_rate(Profile *profile, const Schedule *schedule)
{
    double observed = (double)(schedule->slot_start - schedule->unobserved_ns) / NS_PER_SECOND;
    double rate = schedule->taken / observed;
    if (schedule_fell_behind(schedule))
        profile_add_note(profile,
                         "%g Hz could not be held, so stackshot slowed to %.*f Hz. Each snapshot "
                         "is weighted by the time that it stands for.",
                         round(100.0 * NS_PER_SECOND / (double)schedule->plan.interval_ns) / 100,
                         rate < 10 ? 2 : 0, rate);
    if (schedule->unobserved_ns)
        profile_add_note(profile,
                         "stackshot was suspended or held up for %.1f s, which no "
                         "snapshot stands for.",
                         (double)schedule->unobserved_ns / NS_PER_SECOND);
}

void timing_note_lateness(Profile *profile, const Schedule *schedule, unsigned late_count,
                          const Priority *priority)
{
    unsigned taken = schedule->taken, late = MIN(late_count, taken);
    if (late > 2 && late > MAX_LATE_SHARE * taken)
        profile_add_note(profile,
                         "stackshot had to queue for a CPU before %u of %u snapshots, which "
                         "favours the moments when threads wait.%s",
                         late, taken,
                         priority->may_be_real_time ? "" : " With CAP_SYS_NICE it would not.");
}

void timing_note_end(Profile *profile, const Target *target)
{
    if (profile->target_ended && profile->origin == ORIGIN_ATTACHED && !profile->fatal_signal)
        profile_add_note(profile, "The %sprocess ended after %.2f s, and sampling with it.",
                         target->is_group ? "last " : "",
                         (double)profile->duration_ns / NS_PER_SECOND);
}
