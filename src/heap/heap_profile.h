/* A heap snapshot of a live process: the count and bytes of its objects by type, as a Profile. */
#pragma once

#include "capture/method.h"
#include "process/process.h"
#include "profile/profile.h"
#include "symbols/symbol_options.h"

/* Returns NULL, with an error, on failure. SIGCHLD must be blocked in every thread. */
Profile *heap_profile(Process *process, StopMode mode, const SymbolOptions *symbols,
                      GError **error);
