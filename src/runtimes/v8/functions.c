#include "runtimes/v8/functions.h"

#include "profile/paths.h"
#include "runtimes/v8/objects.h"
#include "runtimes/v8/scripts.h"

#define WORD sizeof(uint64_t)

enum {
    FUNCTION_DATA = 8,
    INTERPRETER_DATA_BYTECODE = 8,
    DEBUG_INFO_SCRIPT = 24,
    SCOPE_LOCAL_COUNT = 24,
    MAX_INLINE_LOCAL_NAMES = 75, /* with more, one table holds them */
    MAX_NAME_SLOTS = 6,
    MAX_CACHED = 1 << 16,
};

static void function_free(void *data)
{
    g_hash_table_unref(((JsFunction *)data)->lines);
    g_free(data);
}

GHashTable *v8_functions_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, function_free);
}

uint64_t v8_shared_of(const V8 *v8, uint64_t closure)
{
    return v8_field(v8, closure, v8->layout.function.shared);
}

/*
 * After the names and flags of its locals, a ScopeInfo has the function's own name and the one
 * inferred for it, among some numbers. Returns "" if both are empty, and NULL if one is unreadable.
 */
static char *name_in_scope(const V8 *v8, uint64_t scope)
{
    uint64_t count = (uint32_t)v8_smi(v8_field(v8, scope, SCOPE_LOCAL_COUNT));
    uint64_t first = 1 + v8->layout.function.scope_variables + count +
                     (count < MAX_INLINE_LOCAL_NAMES ? count : 1);
    for (uint64_t slot = first; slot < first + MAX_NAME_SLOTS; slot++) {
        uint64_t value = v8_field(v8, scope, slot * WORD);
        if (!v8_is_object(value))
            continue;
        if (!v8_is_string(v8, value) && !v8_has_moved(v8, value))
            break;
        g_autofree char *name = v8_string(v8, value);
        if (!name || name[0])
            return g_steal_pointer(&name);
    }
    return g_strdup("");
}

static int64_t position_in(const V8 *v8, uint64_t bytecode, int64_t offset)
{
    g_autoptr(GBytes) table =
        v8_byte_array(v8, v8_field(v8, bytecode, v8->layout.bytecode.positions), V8_ARRAY_DATA);
    return v8_find_position(&v8->layout.tables, bytes_of_copy(table), offset).offset;
}

static const ManagedCode *code_of(V8 *v8, const JsFunction *function)
{
    const JsScript *script = v8_script(v8, function->script);
    if (!script)
        return NULL;
    g_autofree char *name = v8_type_of(v8, function->name_or_scope) == v8->layout.type.scope_info
                                ? name_in_scope(v8, function->name_or_scope)
                                : v8_string(v8, function->name_or_scope);
    if (!name && v8_is_object(function->name_or_scope))
        return NULL;
    /* An export of WebAssembly is called by its number. */
    g_autofree char *export = name && g_str_has_prefix(script->file, "wasm://")
                                  ? g_strconcat("WebAssembly function ", name, NULL)
                                  : NULL;
    bool has_name = name && name[0],
         is_library = path_is_in_node(script->file) || path_is_dependency(script->file);
    return source_code(
        v8->host,
        (ManagedCode){.name = export     ? export
                              : has_name ? name
                                         : "<anonymous>",
                      .module = is_library ? JIT_LIBRARY : JIT_CODE,
                      .file = script->file,
                      .first_line =
                          has_name ? 0
                                   : js_script_line(script, position_in(v8, function->bytecode,
                                                                        FUNCTION_ENTRY_OFFSET)),
                      .directory = path_is_in_node(script->file) ? NULL : v8->directory,
                      .runtime = RUNTIME_V8,
                      .loaded_after = v8->started_at});
}

static uint64_t bytecode_of(const V8 *v8, uint64_t shared)
{
    const V8Layout *layout = &v8->layout;
    uint64_t data = v8_field(v8, shared, FUNCTION_DATA);
    if (v8_type_of(v8, data) == layout->type.code) /* Sparkplug's */
        data = v8_field(v8, data, layout->code.data);
    if (v8_type_of(v8, data) == layout->type.interpreter_data)
        data = v8_field(v8, data, INTERPRETER_DATA_BYTECODE);
    return v8_type_of(v8, data) == layout->type.bytecode ? data : 0;
}

JsFunction *v8_function(V8 *v8, uint64_t shared)
{
    const V8Layout *layout = &v8->layout;
    JsFunction *known = g_hash_table_lookup(v8->functions, GSIZE_TO_POINTER(shared));
    if (known && known->checked_in == v8->epoch)
        return known;
    if (v8_type_of(v8, shared) != layout->type.shared_function)
        return NULL;
    JsFunction now = {.shared = shared,
                      .bytecode = bytecode_of(v8, shared),
                      .name_or_scope = v8_field(v8, shared, layout->function.name),
                      .script = v8_field(v8, shared, layout->function.script),
                      .checked_in = v8->epoch};
    if (v8_type_of(v8, now.script) == layout->type.debug_info)
        now.script = v8_field(v8, now.script, DEBUG_INFO_SCRIPT);
    if (known && known->name_or_scope == now.name_or_scope && known->script == now.script &&
        known->bytecode == now.bytecode) {
        known->checked_in = v8->epoch;
        return known;
    }
    now.code = code_of(v8, &now);
    if (!now.code && now.bytecode)
        return NULL;
    now.lines = g_hash_table_new(NULL, NULL);
    if (g_hash_table_size(v8->functions) == MAX_CACHED)
        g_hash_table_remove_all(v8->functions);
    known = g_memdup2(&now, sizeof now);
    g_hash_table_insert(v8->functions, GSIZE_TO_POINTER(shared), known);
    return known;
}

JsFunction *v8_function_with_bytecode(V8 *v8, uint64_t bytecode, uint64_t closure)
{
    GHashTable *seen = v8->functions_by_bytecode;
    JsFunction *function =
        v8_function(v8, GPOINTER_TO_SIZE(g_hash_table_lookup(seen, GSIZE_TO_POINTER(bytecode))));
    if (function && function->bytecode == bytecode)
        return function;
    uint64_t shared = v8_shared_of(v8, closure);
    function = v8_function(v8, shared);
    if (!function || !bytecode || function->bytecode != bytecode)
        return NULL;
    if (g_hash_table_size(seen) == MAX_CACHED)
        g_hash_table_remove_all(seen);
    g_hash_table_insert(seen, GSIZE_TO_POINTER(bytecode), GSIZE_TO_POINTER(shared));
    return function;
}

unsigned v8_source_line(V8 *v8, const JsFunction *function, int64_t offset)
{
    const JsScript *script = v8_script(v8, function->script);
    return script ? js_script_line(script, offset) : 0;
}

unsigned v8_bytecode_line(V8 *v8, JsFunction *function, int64_t offset)
{
    unsigned line = GPOINTER_TO_UINT(g_hash_table_lookup(function->lines, GINT_TO_POINTER(offset)));
    if (!line) {
        line = v8_source_line(v8, function, position_in(v8, function->bytecode, offset));
        g_hash_table_insert(function->lines, GINT_TO_POINTER(offset), GUINT_TO_POINTER(line));
    }
    return line;
}
