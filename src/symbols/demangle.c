#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
    LONGEST_NAME = 4096,
    LONGEST_DEMANGLED = 16384,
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

/* Leaves what is between the two leading underscores and `variant`. */
static void cut_variant(char *name, char *variant)
{
    *variant = '\0';
    memmove(name, name + 2, strlen(name + 2) + 1);
}

/* glibc picks a version of strlen for the processor, such as __strlen_avx2_rtm. */
static void cut_x86_variant(char *name)
{
    static const char *const variants[] = {"_sse", "_ssse3", "_avx", "_evex", "_erms", "_fma"};
    for (size_t i = 0; g_str_has_prefix(name, "__") && i < G_N_ELEMENTS(variants); i++) {
        char *variant = strstr(name + 2, variants[i]);
        if (variant && variant > name + 2)
            cut_variant(name, variant);
    }
}

/* On AArch64 only string functions have versions, and their suffixes are common words. */
static void cut_aarch64_variant(char *name)
{
    static const char *const variants[] = {"_a64fx",   "_asimd", "_emag",     "_falkor", "_generic",
                                           "_kunpeng", "_mops",  "_mte",      "_nosimd", "_oryon1",
                                           "_simd",    "_sve",   "_thunderx", "_zva64"};
    bool may_have_versions = g_str_has_prefix(name, "__mem") || g_str_has_prefix(name, "__str");
    char *variant = may_have_versions ? strchr(name + 2, '_') : NULL;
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

/* A few hundred bytes can stand for gigabytes, and only a jump stops the demangler. */
static void append_piece(const char *piece, size_t length, void *data)
{
    Demangling *demangling = data;
    g_string_append_len(demangling->text, piece, (gssize)length);
    if (demangling->text->len > LONGEST_DEMANGLED)
        longjmp(demangling->escape, 1);
}

/* Rust's older names are valid C++ names too, so it goes first. */
static bool demangle_into(Demangling *demangling, const char *name)
{
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    if (setjmp(demangling->escape))
        return false;
    if (rust_demangle_callback(name, options, append_piece, demangling))
        return true;
    g_string_truncate(demangling->text, 0);
    return cplus_demangle_v3_callback(name, options, append_piece, demangling);
}

char *readable_name(const char *symbol)
{
    if (g_str_has_prefix(symbol, "__GI_"))
        symbol += strlen("__GI_");
    g_autofree char *name = g_strndup(symbol, strnlen(symbol, LONGEST_NAME));
    cut_suffixes(name);
    cut_x86_variant(name);
    cut_aarch64_variant(name);
    g_autoptr(GString) text = g_string_new(NULL);
    Demangling demangling = {.text = text};
    return is_mangled(name) && demangle_into(&demangling, name) ? g_strdup(text->str)
                                                                : g_steal_pointer(&name);
}
