#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
    MAX_NAME_LENGTH = 4096,
    MAX_DEMANGLED_LENGTH = 16384,
};

static void cut_suffixes(char *name)
{
    static const char *const suffixes[] = {
        "@",          ".cold",  ".constprop.", ".isra.", ".part.",
        ".lto_priv.", ".llvm.", ".localalias", ".abi0",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        /* Go's names have dots too, as in main.coldStart. */
        if (suffix && suffix > name && (i == 0 || !g_ascii_isalpha(suffix[strlen(suffixes[i])])))
            *suffix = '\0';
    }
}

/* Turns __strlen_avx2 into strlen. `variant` points at the suffix, inside `name`. */
static void cut_variant(char *name, char *variant)
{
    *variant = '\0';
    memmove(name, name + 2, strlen(name + 2) + 1);
}

/* glibc's ifuncs pick a variant of a function for the CPU, such as __strlen_avx2_rtm. */
static void cut_x86_variant(char *name)
{
    static const char *const variants[] = {"_sse", "_ssse3", "_avx", "_evex", "_erms", "_fma"};
    for (size_t i = 0; g_str_has_prefix(name, "__") && i < G_N_ELEMENTS(variants); i++) {
        char *variant = strstr(name + 2, variants[i]);
        if (variant && variant > name + 2)
            cut_variant(name, variant);
    }
}

/* AArch64's suffixes are common words, so they are cut only from the string functions. */
static void cut_aarch64_variant(char *name)
{
    static const char *const variants[] = {"_a64fx",   "_asimd", "_emag",     "_falkor", "_generic",
                                           "_kunpeng", "_mops",  "_mte",      "_nosimd", "_oryon1",
                                           "_simd",    "_sve",   "_thunderx", "_zva64"};
    bool may_have_variants = g_str_has_prefix(name, "__mem") || g_str_has_prefix(name, "__str");
    char *variant = may_have_variants ? strchr(name + 2, '_') : NULL;
    for (size_t i = 0; variant && i < G_N_ELEMENTS(variants); i++) {
        if (g_str_has_prefix(variant, variants[i])) {
            cut_variant(name, variant);
            return;
        }
    }
}

bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

typedef struct {
    GString *text;
    jmp_buf escape;
} Demangling;

/* A name of a few hundred bytes can expand to gigabytes, and only longjmp stops the demangler. */
static void append_piece(const char *piece, size_t length, void *data)
{
    Demangling *demangling = data;
    g_string_append_len(demangling->text, piece, (gssize)length);
    if (demangling->text->len > MAX_DEMANGLED_LENGTH)
        longjmp(demangling->escape, 1);
}

/* Rust's legacy mangled names are valid C++ names too, so the Rust demangler is tried first. */
static bool demangle_into(Demangling *demangling, const char *name, int options)
{
    if (setjmp(demangling->escape))
        return false;
    if (rust_demangle_callback(name, options, append_piece, demangling))
        return true;
    g_string_truncate(demangling->text, 0);
    return cplus_demangle_v3_callback(name, options, append_piece, demangling);
}

static char *demangle(const char *name, int options)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Demangling demangling = {.text = text};
    return demangle_into(&demangling, name, options | DMGL_ANSI) ? g_strdup(text->str) : NULL;
}

/*
 * DMGL_RET_DROP also drops the return types of a template's arguments, and garbles them. So the
 * name is taken from a pass without parameters, which has no return type either.
 */
static char *demangle_function(const char *symbol)
{
    g_autofree char *whole = demangle(symbol, DMGL_PARAMS);
    g_autofree char *name = whole && strchr(whole, '<') ? demangle(symbol, 0) : NULL;
    g_autofree char *start = name ? g_strconcat(name, "(", NULL) : NULL;
    const char *found = start ? strstr(whole, start) : NULL;
    if (!found)
        return g_steal_pointer(&whole);
    /* A returned pointer to a function or an array is written around the name. */
    bool is_enclosed = found > whole && found[-1] != ' ';
    return is_enclosed ? demangle(symbol, DMGL_PARAMS | DMGL_RET_DROP) : g_strdup(found);
}

char *readable_name(const char *symbol)
{
    if (g_str_has_prefix(symbol, "__GI_"))
        symbol += strlen("__GI_");
    g_autofree char *name = g_strndup(symbol, strnlen(symbol, MAX_NAME_LENGTH));
    cut_suffixes(name);
    cut_x86_variant(name);
    cut_aarch64_variant(name);
    char *demangled = is_mangled(name) ? demangle_function(name) : NULL;
    return demangled ? demangled : g_steal_pointer(&name);
}
