/* A VitalsReader fills in a profile's ProcessHistory records: CPU time, faults, memory, limits. */
#pragma once

#include "process/target.h"
#include "profile/profile.h"
#include "sampler/command_reader.h"

typedef struct VitalsReader VitalsReader;

/* `profile` and `target` must outlive the result. */
VitalsReader *vitals_reader_new(Profile *profile, const Target *target,
                                const CommandReader *commands);
void vitals_reader_free(VitalsReader *reader);

/*
 * Reads the processes that are new, and the others if that is due or `is_final`. `time_ns` is on
 * the snapshots' clock. What a process has done before the first call does not count.
 */
void vitals_reader_update(VitalsReader *reader, int64_t time_ns, bool is_final);

/* Counts a major page fault that was sampled at that address. */
void vitals_reader_add_fault(VitalsReader *reader, const Process *process, uint64_t address);
