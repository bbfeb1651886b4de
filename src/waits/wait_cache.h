/* A short-lived cache of waits that were slow to work out. */
#pragma once

#include "profile/profile.h"

typedef struct {
    GHashTable *by_key;
    int64_t lifetime_ns, emptied_at;
} WaitCache;

/* The whole cache is emptied every `lifetime_ns`. */
WaitCache wait_cache_new(int64_t lifetime_ns);
void wait_cache_clear(WaitCache *cache);
/* Forgets its entries, and leaves it usable. */
void wait_cache_empty(WaitCache *cache);

/* Returns the wait that is cached under `key`, or NULL. */
const Wait *wait_cache_find(WaitCache *cache, const char *key);
/* Caches `wait`, which must last until the cache is emptied, and returns it. */
const Wait *wait_cache_add(WaitCache *cache, const char *key, const Wait *wait);
