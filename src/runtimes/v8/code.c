#include "runtimes/v8/code.h"

#include "base/range_tree.h"
#include "runtimes/v8/objects.h"

/* For this long a page that had no code object is not searched again. It may be WebAssembly's. */
#define MISS_LIFETIME_NS (200 * NS_PER_MS)

enum {
    ALIGNMENT = 16,
    PAGE = 4096,
    MAX_CODE_SIZE = 1 << 20,
    KIND_MASK = 15,
    REGEXP_KIND = 3,
    STREAM_CODE = 8,
    INLINE_HEADER_SIZE = 128, /* in V8 10 */
};

struct V8CodeCache {
    GTree *code;         /* JsCode, by start; some may have moved since */
    uint64_t stream_map; /* 0 until the first is found */
    GHashTable *misses;  /* the numbers of pages with no code, and single addresses */
    int64_t misses_since;
};

static void code_free(void *data)
{
    g_hash_table_unref(((JsCode *)data)->sites);
    g_free(data);
}

struct V8CodeCache *v8_code_cache_new(void)
{
    struct V8CodeCache cache = {.code = range_tree_new(code_free),
                                .misses = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&cache, sizeof cache);
}

void v8_code_cache_free(struct V8CodeCache *cache)
{
    g_tree_unref(cache->code);
    g_hash_table_unref(cache->misses);
    g_free(cache);
}

static JsCodeKind kind_of(const V8Layout *layout, uint64_t flags)
{
    uint32_t kind = flags & KIND_MASK;
    return kind == layout->code.baseline_kind               ? JS_CODE_BASELINE
           : kind == layout->code.maglev_kind               ? JS_CODE_MAGLEV
           : kind == layout->code.turbofan_kind             ? JS_CODE_TURBOFAN
           : kind == REGEXP_KIND + (layout->version >= 146) ? JS_CODE_REGEXP
                                                            : JS_CODE_OTHER;
}

static bool read_code(const V8 *v8, uint64_t stream, JsCode *code)
{
    const V8Layout *layout = &v8->layout;
    bool is_inline = layout->type.stream == layout->type.code;
    uint64_t object = is_inline ? stream : v8_field(v8, stream, STREAM_CODE);
    uint64_t start =
        is_inline ? stream - 1 + INLINE_HEADER_SIZE : v8_field(v8, object, layout->code.start);
    *code = (JsCode){.range = {start, start + (uint32_t)v8_field(v8, object, layout->code.size)},
                     .kind = kind_of(layout, v8_field(v8, object, layout->code.flags)),
                     .object = object,
                     .stream = stream,
                     .data = v8_field(v8, object, layout->code.data),
                     .checked_in = v8->epoch};
    return v8_type_of(v8, stream) == layout->type.stream && start - stream < INLINE_HEADER_SIZE;
}

/* All workers share one map for these, which never moves. */
static bool is_stream(const V8 *v8, uint64_t object)
{
    struct V8CodeCache *cache = v8->code;
    if (!cache->stream_map && v8_field(v8, object, 0) >> 47 == 0 &&
        v8_type_of(v8, object) == v8->layout.type.stream)
        cache->stream_map = v8_field(v8, object, 0);
    return cache->stream_map && v8_field(v8, object, 0) == cache->stream_map;
}

/* Returns the nearest header before the address, or 0. */
static uint64_t find_stream(const V8 *v8, uint64_t address)
{
    struct V8CodeCache *cache = v8->code;
    if (clock_now() - cache->misses_since > MISS_LIFETIME_NS) {
        g_hash_table_remove_all(cache->misses);
        cache->misses_since = clock_now();
    }
    if (g_hash_table_contains(cache->misses, GSIZE_TO_POINTER(address / PAGE)) ||
        g_hash_table_contains(cache->misses, GSIZE_TO_POINTER(address)))
        return 0;
    uint8_t byte;
    for (uint64_t at = address - address % ALIGNMENT;
         address - at < MAX_CODE_SIZE && read_cache_get(v8->memory, at, &byte, 1); at -= ALIGNMENT)
        if (is_stream(v8, at + 1))
            return at + 1;
    g_hash_table_add(cache->misses, GSIZE_TO_POINTER(address / PAGE));
    return 0;
}

JsCode *v8_code_at(V8 *v8, uint64_t address)
{
    JsCode *known = range_tree_find(v8->code->code, address), now;
    if (known && (known->checked_in == v8->epoch ||
                  (read_code(v8, known->stream, &now) && now.object == known->object &&
                   now.data == known->data && now.range.end == known->range.end))) {
        known->checked_in = v8->epoch;
        return known;
    }
    if (!read_code(v8, find_stream(v8, address), &now) || address < now.range.start ||
        address >= now.range.end) {
        g_hash_table_add(v8->code->misses, GSIZE_TO_POINTER(address));
        return NULL;
    }
    now.sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return range_tree_replace(v8->code->code, g_memdup2(&now, sizeof now));
}
