#include "probes/function_lookup.h"

#include <dwarf.h>
#include <string.h>

#include "profile/paths.h"
#include "runtimes/mono/mono.h"
#include "symbols/demangle.h"
#include "symbols/die_name.h"

/* From worst to best. Only the best matches are kept. */
typedef enum {
    MATCH_NONE,
    MATCH_PRIVATE, /* a static function of a system library */
    MATCH_IN_SCOPE,
    MATCH_WHOLE,
} Match;

typedef struct {
    char *name;
    const char *module; /* "" for any */
    char *word;         /* a substring that even the mangled name must have */
    Match best;
    GArray *entries;
} Search;

static Match match_name(const char *full, const char *name)
{
    Match match = MATCH_NONE;
    for (const char *at = full; !match && (at = strstr(at, name)); at++) {
        const char *rest = at + strlen(name);
        bool is_in_parameters = memchr(full + 1, '(', (size_t)MAX(at - full - 1, 0)) != NULL;
        if ((!*rest || *rest == '(' ||
             (*rest == '<' && !strstr(rest, ">::") && !strstr(rest, ">:"))) &&
            !is_in_parameters)
            match = at == full ? MATCH_WHOLE : strchr(":.", at[-1]) ? MATCH_IN_SCOPE : MATCH_NONE;
    }
    return match;
}

static char *last_word(const char *name)
{
    const char *end = name + strcspn(name, "(<"), *start = end;
    while (start > name && (g_ascii_isalnum(start[-1]) || start[-1] == '_'))
        start--;
    /* Mangling replaces an operator's name with a code, so there is no word to look for. */
    return strstr(name, "operator") ? g_strdup("") : g_strndup(start, (size_t)(end - start));
}

static void add_entry(Search *search, Match match, FunctionEntry entry)
{
    if (match == MATCH_NONE || match < search->best)
        return;
    if (match > search->best)
        g_array_set_size(search->entries, 0);
    search->best = match;
    for (unsigned i = 0; i < search->entries->len; i++)
        if (g_array_index(search->entries, FunctionEntry, i).frame.pc == entry.frame.pc)
            return;
    g_array_append_val(search->entries, entry);
}

/* In Mono's precompiled (AOT) images, only DWARF has the methods' names as they are written. */
static char *name_of(Module *module, const Symbol *symbol)
{
    if (!mono_is_precompiled_image(module_path(module)))
        return readable_name(symbol->name);
    const GArray *calls = module_describe(module, symbol->range.start);
    const char *name = g_array_index(calls, SourceCall, calls->len - 1).function;
    return g_strdup(name && !g_str_has_prefix(symbol->name, "plt_") ? name : "");
}

static void search_module(Search *search, Placement placement)
{
    Module *module = placement.module;
    const GArray *symbols = symbol_table_list(module_functions(module));
    for (unsigned i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        /* GCC's .cold and .part. pieces are reached from a function that is counted already. */
        if (!strstr(symbol->name, search->word) || strstr(symbol->name, ".cold") ||
            strstr(symbol->name, ".part."))
            continue;
        g_autofree char *name = name_of(module, symbol);
        Match match = match_name(name, search->name);
        if (symbol->is_local && path_is_packaged(module_path(module)))
            match = MIN(match, MATCH_PRIVATE);
        RawFrame frame = {.pc = placement.bias + symbol->range.start,
                          .module = module,
                          .module_address = symbol->range.start};
        add_entry(search, match, (FunctionEntry){frame, symbol->is_indirect});
    }
}

static void search_runtimes(Search *search, const ProcessCode *code)
{
    g_autoptr(GPtrArray) list = runtimes_list_code(code->runtimes);
    for (unsigned i = 0; i < list->len; i++) {
        const ManagedCode *method = list->pdata[i];
        g_autofree char *module = g_path_get_basename(method->module);
        uint64_t start = method->range.start;
        Match match = g_str_has_prefix(module, search->module)
                          ? match_name(method->name, search->name)
                          : MATCH_NONE;
        if (g_str_equal(method->module, JIT_GLUE))
            match = MIN(match, MATCH_PRIVATE);
        if (match && !address_space_place(code->space, start).module)
            add_entry(
                search, match,
                (FunctionEntry){.frame = {.pc = start, .module_address = start, .code = method}});
    }
}

GArray *function_lookup(const ProcessCode *code, const char *name)
{
    const char *at = strrchr(name, '@');
    g_autofree char *function_name =
        at && at > name ? g_strndup(name, (size_t)(at - name)) : g_strdup(name);
    g_autofree char *word = last_word(function_name);
    Search search = {function_name, at && at > name ? at + 1 : "", word, MATCH_NONE,
                     g_array_new(false, false, sizeof(FunctionEntry))};
    g_autoptr(GArray) modules = address_space_list_modules(code->space);
    for (unsigned i = 0; i < modules->len; i++)
        if (g_str_has_prefix(module_name(g_array_index(modules, Placement, i).module),
                             search.module))
            search_module(&search, g_array_index(modules, Placement, i));
    search_runtimes(&search, code);
    return search.entries;
}

bool function_may_be_inlined(const RawFrame *frame)
{
    if (frame->code) /* a JIT keeps no record of what it inlined */
        return true;
    DebugInfo *info = frame->module && !module_has_changed(frame->module)
                          ? module_debug_info(frame->module)
                          : NULL;
    g_autoptr(GArray) scopes = info ? debug_info_scopes(info, frame->module_address) : NULL;
    Dwarf_Word inlining =
        scopes && scopes->len ? die_number((Dwarf_Die *)scopes->data, DW_AT_inline) : 0;
    return inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined;
}

bool function_starts_with_loop(const ProcessCode *code, const RawFrame *frame)
{
    const Arch *arch = runtimes_host(code->runtimes)->process->arch;
    Bytes rest = frame->module ? module_function_code(frame->module, frame->module_address)
                               : runtimes_code_bytes(code->runtimes, (ManagedCode *)frame->code);
    for (unsigned size; (size = arch->instruction_size(rest)) > 0; rest = bytes_after(rest, size))
        if (arch->jump_target(rest) == frame->module_address)
            return true;
    return false;
}
