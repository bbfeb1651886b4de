/*
 * A wait for a child or a thread names it, so each one that comes and goes leaves new waits and
 * samples behind. Pruning frees them once they are in the recording.
 */
#pragma once

#include "process/target.h"
#include "profile/recorder.h"

/*
 * Cuts each thread down to its last span. Then frees the waits that name a holder which has ended,
 * and their samples, unless a thread or a TaskRecord of `target` still has them.
 */
void prune_history(Profile *profile, const Target *target, Recorder *recorder);
