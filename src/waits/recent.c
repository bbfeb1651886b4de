#include "waits/recent.h"

#include "target/clock.h"

Recent recent_new(int64_t lifetime_ns)
{
    return (Recent){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), lifetime_ns, 0};
}

void recent_clear(Recent *recent)
{
    g_hash_table_unref(recent->by_key);
}

const Wait *recent_find(Recent *recent, const char *key)
{
    int64_t now = clock_now();
    if (now - recent->emptied_at > recent->lifetime_ns) {
        g_hash_table_remove_all(recent->by_key);
        recent->emptied_at = now;
    }
    return g_hash_table_lookup(recent->by_key, key);
}

const Wait *recent_keep(Recent *recent, const char *key, const Wait *wait)
{
    g_hash_table_insert(recent->by_key, g_strdup(key), (void *)wait);
    return wait;
}
