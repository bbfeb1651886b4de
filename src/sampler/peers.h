/*
 * A peer is a local process outside the target that the target waits for: a child, a lock's holder,
 * or the other end of a pipe or socket. A short profile of each lets the findings follow a wait to
 * its cause.
 */
#pragma once

#include "sampler/sampler.h"

/*
 * Adds the peers to the profile's evidence, and then their peers in turn, nearest first and for a
 * bounded time. None is stopped. A process that may not be sampled is left out. `modules` are
 * the target's, which most peers share.
 */
void peers_sample(Profile *profile, const SamplerOptions *options, const ModuleSet *modules);
