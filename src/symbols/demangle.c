#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

enum {
    LONGEST_NAME = 4096,
};

static void cut_suffixes(char *name)
{
    static const char *const suffixes[] = {
        "@", ".cold", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".localalias",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        /* Go's names have dots too, as in main.coldStart. */
        if (suffix && suffix > name && (i == 0 || !g_ascii_isalpha(suffix[strlen(suffixes[i])])))
            *suffix = '\0';
    }
}

/* glibc picks a version of strlen for the processor, such as __strlen_avx2_rtm. */
static void cut_processor_variant(char *name)
{
    static const char *const variants[] = {"_sse", "_ssse3", "_avx", "_evex", "_erms", "_fma"};
    for (size_t i = 0; g_str_has_prefix(name, "__") && i < G_N_ELEMENTS(variants); i++) {
        char *variant = strstr(name + 2, variants[i]);
        if (variant && variant > name + 2) {
            *variant = '\0';
            memmove(name, name + 2, strlen(name + 2) + 1);
        }
    }
}

bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

char *readable_name(const char *symbol)
{
    if (g_str_has_prefix(symbol, "__GI_"))
        symbol += strlen("__GI_");
    g_autofree char *name = g_strndup(symbol, strnlen(symbol, LONGEST_NAME));
    cut_suffixes(name);
    cut_processor_variant(name);
    char *demangled = cplus_demangle(name, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO | DMGL_RET_DROP);
    return demangled ? demangled : g_steal_pointer(&name);
}
