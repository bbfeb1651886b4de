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
    char *demangled = cplus_demangle(name, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO | DMGL_RET_DROP);
    return demangled ? demangled : g_steal_pointer(&name);
}
