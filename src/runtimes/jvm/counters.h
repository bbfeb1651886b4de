/* HotSpot's performance counters, which jstat shows, count its pauses and time them exactly. */
#pragma once

#include "runtimes/jvm/jvm.h"

/*
 * As RuntimeClass.count_collections. It also raises the profile's longest collection and safepoint
 * to those that have ended since the last call. Returns false under -XX:-UsePerfData.
 */
bool jvm_read_counters(Jvm *jvm, uint64_t *young, uint64_t *old);
