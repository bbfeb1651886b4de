#include "analysis/text.h"

#include <string.h>

#include "profile/profile.h"

#define ELLIPSIS "…"

enum {
    MAX_KEPT_TEMPLATE_DEPTH = 2,
};

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

char *printable(const char *text)
{
    if (is_plain_ascii(text))
        return g_strdup(text);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        GUnicodeType type = g_unichar_type(character);
        if (g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR &&
            type != G_UNICODE_PARAGRAPH_SEPARATOR)
            g_string_append_unichar(result, character);
        else
            g_string_append_printf(result, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
    return g_string_free(result, false);
}

static unsigned character_width(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + (unsigned)g_unichar_iswide(character);
}

unsigned display_width(const char *text)
{
    unsigned width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += g_ascii_isprint(*text) ? 1 : character_width(text);
    return width;
}

char *fit_text(const char *text, unsigned width)
{
    g_autofree char *safe = printable(text);
    if (display_width(safe) <= width)
        return g_steal_pointer(&safe);
    const char *end = safe;
    for (unsigned used = 1; (used += character_width(end)) <= width;)
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s" ELLIPSIS, (int)(end - safe), safe);
}

/* The length of an "operator<<" or "operator()" at `at`, whose brackets do not nest; or 0. */
static size_t operator_length(const char *at)
{
    if (!g_str_has_prefix(at, "operator"))
        return 0;
    const char *symbol = at + strlen("operator");
    return strlen("operator") + (g_str_has_prefix(symbol, "()") ? 2 : strspn(symbol, "<>=-"));
}

/* Drops parameter lists, and template arguments nested deeper than `kept_depth`. */
static char *without_detail(const char *name, unsigned kept_depth)
{
    GString *result = g_string_new(NULL);
    unsigned angles = 0, parentheses = 0;
    bool in_rust_type = name[0] == '<'; /* "<Type as Trait>::method" has no arguments to drop */
    for (const char *at = name; *at;) {
        size_t length = MAX(operator_length(at), 1);
        bool opens_parameters = *at == '(' && at > name && at[-1] != '.'; /* not Go's (*T) */
        bool is_arrow = *at == '>' && at > name && at[-1] == '-';
        angles -= *at == '>' && !is_arrow && angles > 0;
        parentheses += opens_parameters;
        in_rust_type &= at == name || angles > 0;
        unsigned depth = kept_depth + in_rust_type;
        if (parentheses == 0 && angles <= depth) {
            g_string_append_len(result, at, (gssize)length);
            if (*at == '<' && angles == depth)
                g_string_append(result, ELLIPSIS);
        }
        angles += *at == '<';
        parentheses -= *at == ')' && parentheses > 0;
        at += length;
    }
    g_string_replace(result, " const", "", 0);
    return g_string_free(result, false);
}

/* Java's, Go's and Python's scopes end in a dot. */
static char *without_outer_scopes(const char *name, unsigned width)
{
    const char *rest = name, *separator = strstr(name, "::") || strstr(name, "+0x") ? "::" : ".";
    for (const char *next; display_width(rest) + 1 > width && (next = strstr(rest + 1, separator));)
        rest = next;
    g_autofree char *shortened = g_strconcat(rest == name ? "" : ELLIPSIS, rest, NULL);
    return fit_text(shortened, width);
}

/*
 * Mono's "(wrapper alloc) Shop.Cart:Add(int)" keeps "Cart:Add(int)", and Java's "com.shop.Cart.add"
 * keeps "Cart.add". Other names stay as they are.
 */
static char *without_namespace(const char *name)
{
    static GRegex *regex;
    if (g_once_init_enter(&regex))
        g_once_init_leave(&regex,
                          g_regex_new("^(\\(wrapper [a-z-]+\\) )?(\\w+\\.)*(?=[^ :(]+:[^:/])|"
                                      "^([a-z]\\w*\\.)+(?=[A-Z][\\w$]*\\.[\\w$<>]+$)",
                                      0, 0, NULL));
    return g_regex_replace_literal(regex, name, -1, 0, "", 0, NULL);
}

char *fit_function_name(const char *name, unsigned width)
{
    g_autofree char *safe = printable(name);
    if (display_width(safe) <= width || g_str_has_prefix(safe, REGEXP_PREFIX))
        return fit_text(safe, width);
    g_autofree char *local = without_namespace(safe);
    if (display_width(local) <= width)
        return g_steal_pointer(&local);
    /* A Go name begins with its package's import path. */
    const char *slash = memrchr(local, '/', strcspn(local, "[( "));
    GString *scoped = g_string_new(slash && strchr(slash, '.') ? slash + 1 : local);
    g_string_replace(scoped, "(anonymous namespace)::", "", 0);
    g_string_replace(scoped, "__cxx11::", "", 0);
    g_autofree char *plain = g_string_free(scoped, false);
    for (unsigned depth = MAX_KEPT_TEMPLATE_DEPTH;; depth--) {
        g_autofree char *shorter = without_detail(plain, depth);
        if (display_width(shorter) <= width)
            return g_steal_pointer(&shorter);
        if (depth == 0)
            return without_outer_scopes(shorter, width);
    }
}

char *fit_source_place(const char *path, unsigned line, unsigned width)
{
    g_autofree char *safe = printable(path);
    g_autofree char *number = line ? g_strdup_printf(":%u", line) : g_strdup("");
    unsigned room = width - MIN(width - 1, (unsigned)strlen(number));
    char *slash = strrchr(safe, '/');
    const char *parent = slash ? g_strrstr_len(safe, slash - safe, "/") : NULL;
    const char *shown = parent ? parent + 1 : safe;
    /* The directory of a Java file is its package, which the name of the method has too. */
    if (slash && (display_width(shown) > room || g_str_has_suffix(safe, ".java")))
        shown = slash + 1;
    g_autofree char *fitted = fit_text(shown, room);
    return g_strconcat(fitted, number, NULL);
}

char *duration_text(int64_t ns)
{
    if (ns > 0 && ns < NS_PER_US)
        return g_strdup_printf("%d ns", (int)ns);
    if (ns < NS_PER_MS)
        return g_strdup_printf("%.*f µs", ns > 0 && ns < 10 * NS_PER_US, (double)ns / NS_PER_US);
    if (ns < NS_PER_SECOND - NS_PER_SECOND / 10)
        return g_strdup_printf("%.*f ms", ns < 10 * NS_PER_MS, (double)ns / NS_PER_MS);
    return g_strdup_printf("%.1f s", (double)ns / NS_PER_SECOND);
}

char *age_text(int64_t ns)
{
    double minutes = (double)ns / NS_PER_SECOND / 60, hours = minutes / 60;
    if (minutes < 1.5)
        return duration_text(ns);
    if (hours < 2)
        return g_strdup_printf("%.0f minutes", minutes);
    return hours < 48 ? g_strdup_printf("%.1f hours", hours)
                      : g_strdup_printf("%.0f days", hours / 24);
}

/* g_format_size writes a no-break space (U+00A0), which a search of the report would miss. */
char *bytes_text(int64_t bytes)
{
    g_autofree char *size = g_format_size((uint64_t)ABS(bytes));
    GString *text = g_string_new(bytes < 0 ? "-" : "");
    g_string_replace(g_string_append(text, size), "\u00a0", " ", 1);
    g_string_replace(text, ".0 ", " ", 1);
    return g_string_free(text, false);
}

char *count_text(uint64_t count)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" G_GUINT64_FORMAT, count);
    for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, false);
}
