/* Waits that were slow to work out, kept for a short while. */
#pragma once

#include "profile/profile.h"

typedef struct {
    GHashTable *by_key;
    int64_t lifetime_ns, emptied_at;
} Recent;

Recent recent_new(int64_t lifetime_ns);
void recent_clear(Recent *recent);

/* NULL if there is none, or it may be too old. */
const Wait *recent_find(Recent *recent, const char *key);
/* Returns `wait`. */
const Wait *recent_keep(Recent *recent, const char *key, const Wait *wait);
