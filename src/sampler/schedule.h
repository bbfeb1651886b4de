/*
 * A Schedule decides when to take snapshots. Time is cut into slots, and each slot gets one
 * snapshot at a uniformly random moment, so that sampling cannot fall into step with a periodic
 * program. A snapshot's weight is the length of its slot.
 */
#pragma once

#include "profile/profile.h"

/* The rate and the limits that the user asked for. */
typedef struct {
    int64_t interval_ns;
    unsigned samples;    /* 0: no limit */
    int64_t duration_ns; /* 0: no limit */
    unsigned keep;       /* if not 0, keep only this many snapshots, spread over the run */
} Plan;

/* All times count from the start of sampling. */
typedef struct {
    Plan plan;
    unsigned taken;
    int64_t slot_start, slot_length;
    int64_t min_interval_ns; /* the shortest slot that the cost of recent snapshots allows */
    int64_t unobserved_ns;   /* while stackshot itself was suspended */
} Schedule;

/* Draws the next moment, which may have passed already. False once the plan is fulfilled. */
bool schedule_next(Schedule *schedule, GRand *random, int64_t *moment);

/* Closes the slot for a snapshot taken at `time`, and returns the snapshot's weight. */
int64_t schedule_close_slot(Schedule *schedule, int64_t time);

/* Records how long a snapshot kept stackshot busy and the target paused, to limit the rate. */
void schedule_note_cost(Schedule *schedule, int64_t busy_ns, int64_t pause_ns);

/* Whether clearly fewer snapshots were taken than the plan's rate asks for. */
bool schedule_fell_behind(const Schedule *schedule);

/* Picks `count` snapshots, spread evenly over time. Returns their ascending indexes (unsigned). */
GArray *schedule_thin_out(const Profile *profile, unsigned count, GRand *random);
