/* Taking a census of a live process's heap. */
#pragma once

#include "profile/profile.h"
#include "symbols/symbol_options.h"
#include "target/process.h"

/* NULL, with an error, if there is none to be had. SIGCHLD must be blocked in every thread. */
Profile *heap_profile(Process *process, const SymbolOptions *symbols, GError **error);
