#include "runtimes/v8/symbols.h"

/* Builtins_ArrayPrototypeSort is Array.sort, and v8::internal::Builtin_JsonParse is JSON.parse. */
static const ManagedCode *method_of(const V8 *v8, const char *name)
{
    static GRegex *regex;
    if (g_once_init_enter(&regex))
        g_once_init_leave(
            &regex,
            g_regex_new("Builtins?_(Json|ArrayBuffer|Array|String|RegExp|Object|Map|Set|Promise|"
                        "TypedArray|Date|Number|BigInt|Atomics|Reflect)"
                        "(?:Prototype)?(?!\\w*(?:Continuation|Closure))([A-Z])(\\w*?)(?:$|EiP|\\.)",
                        0, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    if (!strstr(name, "Builtin") || !g_regex_match(regex, name, 0, &match))
        return NULL;
    g_autofree char *text = g_match_info_expand_references(match, "\\1.\\l\\2\\3", NULL);
    g_autofree char *method = g_str_has_prefix(text, "Json.")
                                  ? g_strconcat("JSON", text + strlen("Json"), NULL)
                                  : g_strdup(text);
    return source_code(v8->host,
                       (ManagedCode){.name = method, .module = JIT_LIBRARY, .runtime = RUNTIME_V8});
}

static V8Symbol describe(const V8 *v8, const char *name)
{
    bool is_builtin = g_str_has_prefix(name, "Builtins_");
    return (V8Symbol){
        .is_builtin = is_builtin,
        .is_bytecode_handler = is_builtin && g_str_has_suffix(name, "Handler"),
        .matches_regexp = !is_builtin && (strstr(name, "Irregexp") || strstr(name, "RawMatch") ||
                                          strstr(name, "RegExpExec")),
        .collects = strstr(name, "8internal4Heap14CollectGarbage") ||
                    strstr(name, "4Heap24PerformGarbageCollection"),
        .generation = strstr(name, "18ScavengerCollector") || strstr(name, "4Heap8Scavenge")
                          ? COLLECTION_YOUNG
                      : strstr(name, "20MarkCompactCollector") || strstr(name, "4Heap11MarkCompact")
                          ? COLLECTION_OLD
                          : COLLECTION_NONE,
        .method = method_of(v8, name),
    };
}

const V8Symbol *v8_symbol_at(V8 *v8, const Module *module, uint64_t address)
{
    static const V8Symbol none;
    const Symbol *symbol =
        module == v8->place.module ? module_symbol_at(v8->place.module, address) : NULL;
    if (!symbol)
        return &none;
    V8Symbol *known = g_hash_table_lookup(v8->symbols, GSIZE_TO_POINTER(symbol->range.start));
    if (!known) {
        known = g_new(V8Symbol, 1);
        *known = describe(v8, symbol->name);
        g_hash_table_insert(v8->symbols, GSIZE_TO_POINTER(symbol->range.start), known);
    }
    return known;
}
