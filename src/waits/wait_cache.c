#include "waits/wait_cache.h"

#include "base/clock.h"

WaitCache wait_cache_new(int64_t lifetime_ns)
{
    return (WaitCache){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), lifetime_ns,
                       0};
}

void wait_cache_clear(WaitCache *cache)
{
    g_hash_table_unref(cache->by_key);
}

void wait_cache_empty(WaitCache *cache)
{
    g_hash_table_remove_all(cache->by_key);
    cache->emptied_at = clock_now();
}

const Wait *wait_cache_find(WaitCache *cache, const char *key)
{
    if (clock_now() - cache->emptied_at > cache->lifetime_ns)
        wait_cache_empty(cache);
    return g_hash_table_lookup(cache->by_key, key);
}

const Wait *wait_cache_add(WaitCache *cache, const char *key, const Wait *wait)
{
    g_hash_table_insert(cache->by_key, g_strdup(key), (void *)wait);
    return wait;
}
