#include "runtimes/v8/scripts.h"

#include "runtimes/v8/objects.h"

enum {
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_FIRST_LINE = 24,
    SCRIPT_ID = 64,
    MAX_SOURCE_LENGTH = 64 << 20,
    MAX_LINES = 4 << 20,
    MAX_CACHED = 8192,
    CHUNK_SIZE = 16384,
    LINE_SEPARATOR = 0x2028,
    PARAGRAPH_SEPARATOR = 0x2029,
};

static void script_free(void *data)
{
    g_clear_pointer(&((JsScript *)data)->line_starts, g_array_unref);
    g_free(data);
}

GHashTable *v8_scripts_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, script_free);
}

/* A line ends as ECMAScript says: also with a lone carriage return. */
static GArray *count_lines(const V8 *v8, V8Text text)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint32_t));
    uint8_t chunk[CHUNK_SIZE];
    unsigned before = 0;
    for (uint32_t at = 0; at < text.length;) {
        size_t size = MIN((size_t)(text.length - at) * text.width, sizeof chunk);
        if (starts->len > MAX_LINES ||
            !read_cache_get(v8->memory, text.address + (uint64_t)at * text.width, chunk, size))
            return NULL;
        for (size_t i = 0; i < size; i += text.width, at++) {
            unsigned now = text.width == 1 ? chunk[i] : bytes_u16(bytes_of(chunk, size), i);
            if (before == '\n' || (before == '\r' && now != '\n') || before == LINE_SEPARATOR ||
                before == PARAGRAPH_SEPARATOR)
                g_array_append_val(starts, at);
            before = now;
        }
    }
    return g_steal_pointer(&starts);
}

/* A module goes by its URL. */
static const char *file_of(const V8 *v8, const char *name)
{
    g_autofree char *url = name ? g_strndup(name, strcspn(name, "?#")) : NULL;
    g_autofree char *path =
        url && g_str_has_prefix(url, "file://") ? g_filename_from_uri(url, NULL, NULL) : NULL;
    return profile_string(v8->host->profile, path ? path : name && name[0] ? name : "<eval>");
}

const JsScript *v8_script(V8 *v8, uint64_t object)
{
    if (v8_type_of(v8, object) != v8->layout.type.script)
        return NULL;
    uint64_t name_object = v8_field(v8, object, SCRIPT_NAME);
    g_autofree char *name = v8_string(v8, name_object);
    if (!name && (v8_has_moved(v8, name_object) || v8_is_string(v8, name_object)))
        return NULL;
    uint64_t source = v8_field(v8, object, SCRIPT_SOURCE);
    V8Text text = v8_locate_text(v8, source);
    /* Each worker thread numbers its scripts anew. */
    g_autofree char *key = g_strdup_printf("%d %u %s", v8_smi(v8_field(v8, object, SCRIPT_ID)),
                                           text.length, name ? name : "");
    JsScript *script = g_hash_table_lookup(v8->scripts, key);
    if (script)
        return script;
    GArray *starts = text.width && text.length <= MAX_SOURCE_LENGTH ? count_lines(v8, text) : NULL;
    /* If the source has moved, the count may be of what took its place. */
    if (runtime_read(v8->host, object - 1 + SCRIPT_SOURCE, sizeof source) != source) {
        g_clear_pointer(&starts, g_array_unref);
        return NULL;
    }
    script = g_new(JsScript, 1);
    *script =
        (JsScript){file_of(v8, name), v8_smi(v8_field(v8, object, SCRIPT_FIRST_LINE)), starts};
    if (g_hash_table_size(v8->scripts) == MAX_CACHED || v8->script_lines > MAX_LINES) {
        g_hash_table_remove_all(v8->scripts);
        v8->script_lines = 0;
    }
    v8->script_lines += starts ? starts->len : 0;
    g_hash_table_insert(v8->scripts, g_steal_pointer(&key), script);
    return script;
}

unsigned js_script_line(const JsScript *script, int64_t offset)
{
    if (offset < 0 || !script->line_starts)
        return 0;
    unsigned low = 0, high = script->line_starts->len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (g_array_index(script->line_starts, uint32_t, middle) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return (unsigned)MAX((int64_t)low + 1 + script->first_line, 0);
}
