/* Conversion of a core file to a profile with one snapshot. */
#pragma once

#include "core/core.h"
#include "profile/profile.h"
#include "symbols/debuginfod.h"

/* Returns NULL, with an error, if the core cannot be read at all. */
Profile *core_profile(const CoreRequest *request, const SymbolOptions *symbols,
                      const FetchOptions *fetch, GError **error);
