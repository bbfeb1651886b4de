/* A core file as a profile of one snapshot. */
#pragma once

#include "profile/profile.h"
#include "symbols/debuginfod.h"
#include "target/core.h"

/* Returns NULL, with an error, if the core cannot be read at all. */
Profile *core_profile(const CoreRequest *request, const SymbolOptions *symbols,
                      const FetchOptions *fetch, GError **error);
