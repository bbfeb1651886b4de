#include "symbols/die_name.h"

#include <dwarf.h>
#include <glib.h>
#include <string.h>

#include "symbols/demangle.h"

enum {
    MAX_SCOPE_DEPTH = 32,
    MAX_ORIGIN_LINKS = 8,
    MAX_SCOPE_NAME_LENGTH = 1024,
};

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

Dwarf_Word die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) == 0 ? number : 0;
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result)
{
    Dwarf_Attribute link;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &link), result);
}

bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
    return die_follow(die, DW_AT_type, type) && dwarf_peel_type(type, type) == 0;
}

/* Only the declaration sits inside the function's namespace and class. */
static Dwarf_Die find_declaration(Dwarf_Die die)
{
    for (int i = 0; i < MAX_ORIGIN_LINKS; i++) {
        Dwarf_Attribute link;
        Dwarf_Die origin;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &origin))
            break;
        die = origin;
    }
    return die;
}

/*
 * Moves `scope` to its child on the path to `inner`; false once that child is `inner` itself. DIEs
 * are stored depth first, so the child is the last one that does not start after `inner`.
 */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *inner)
{
    Dwarf_Die child, next;
    if (dwarf_child(scope, &child) != 0)
        return false;
    while (dwarf_siblingof(&child, &next) == 0 && next.addr <= inner->addr)
        child = next;
    *scope = child;
    return child.addr < inner->addr;
}

static void append_scope(GString *name, Dwarf_Die *scope)
{
    const char *scope_name = die_string(scope, DW_AT_name);
    int tag = dwarf_tag(scope);
    if (tag == DW_TAG_lexical_block || (tag == DW_TAG_namespace && !scope_name))
        return;
    if (scope_name)
        g_string_append_printf(name, "%.*s::", MAX_SCOPE_NAME_LENGTH, scope_name);
    else
        g_string_append(name, "{unnamed}::");
}

static bool has_scopes(Dwarf_Die *unit)
{
    switch (dwarf_srclang(unit)) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case DW_LANG_Go:
    case DW_LANG_Mips_Assembler:
        return false;
    default:
        return true;
    }
}

/* gcc gives static functions and lambdas no mangled name. */
static char *qualified_name(Dwarf_Die *die, const char *own_name)
{
    Dwarf_Die declaration = find_declaration(*die), scope;
    GString *name = g_string_new(NULL);
    if (dwarf_diecu(&declaration, &scope, NULL, NULL) && has_scopes(&scope))
        for (int depth = 0; depth < MAX_SCOPE_DEPTH && step_towards(&scope, &declaration); depth++)
            append_scope(name, &scope);
    if (g_str_has_suffix(name->str, "{unnamed}::") && g_str_has_prefix(own_name, "operator()")) {
        g_string_truncate(name, name->len - strlen("{unnamed}::"));
        g_string_append(name, "{lambda}::");
    }
    g_autofree char *readable = readable_name(own_name);
    return g_string_free(g_string_append(name, readable), false);
}

static bool is_from_mono(Dwarf_Die *die)
{
    Dwarf_Die unit;
    const char *producer =
        dwarf_diecu(die, &unit, NULL, NULL) ? die_string(&unit, DW_AT_producer) : NULL;
    return producer && g_str_has_prefix(producer, "Mono");
}

/*
 * Puts commas between the parameter types in `list`, in which a space may separate two types or two
 * words of one type. A boundary is certain only next to a primitive type, and only before the first
 * generic type. The other spaces become underscores.
 */
static char *separate_parameters(const char *list)
{
    static const char *const primitives[] = {
        "bool", "char",  "sbyte",  "byte",   "int16",  "uint16", "int",    "uint",
        "long", "ulong", "single", "double", "string", "object", "intptr", NULL};
    g_auto(GStrv) parts = g_strsplit(list, " ", -1);
    GString *text = g_string_new(parts[0]);
    bool is_before_generic = true;
    for (char **part = parts; part[0] && part[1]; part++) {
        is_before_generic &= part[0][0] && part[1][0] && !g_ascii_isdigit(part[0][0]);
        bool ends_type = is_before_generic && (g_strv_contains(primitives, part[0]) ||
                                               g_strv_contains(primitives, part[1]));
        g_string_append_printf(text, "%c%s", ends_type ? ',' : '_', part[1]);
    }
    return g_string_free(text, false);
}

/*
 * Builds "name(types)" for a method of a Mono AOT image. DW_AT_linkage_name is the method's name
 * and then its parameter types, with each punctuation character replaced by an underscore.
 */
static char *aot_method_name(const char *name, const char *linkage_name)
{
    const char *types = linkage_name ? linkage_name : "";
    for (const char *at = name; *at && *types; at++) {
        types += g_ascii_isalnum(*at) ? strspn(types, "_") : 0;
        types += g_ascii_isalnum(*at) && *types == *at;
    }
    g_autofree char *list = g_strstrip(g_strdelimit(g_strdup(types), "_", ' '));
    g_autofree char *parameters = separate_parameters(list);
    g_autofree char *joined = g_strdup_printf("%.*s(%.*s)", MAX_SCOPE_NAME_LENGTH, name,
                                              MAX_SCOPE_NAME_LENGTH, parameters);
    GString *text = g_string_new(NULL);
    for (const char *at = joined; *at; at++) {
        at += *at == '`' ? 1 + strspn(at + 1, "0123456789") : 0;
        g_string_append_c(text, *at == '/' ? '.' : *at);
    }
    g_string_replace(text, ",_", ",", 0);
    return g_string_free(text, false);
}

char *die_function_name(Dwarf_Die *die)
{
    const char *linkage_name = die_string(die, DW_AT_linkage_name);
    if (!linkage_name)
        linkage_name = die_string(die, DW_AT_MIPS_linkage_name);
    if (linkage_name && is_mangled(linkage_name)) {
        g_autofree char *demangled = readable_name(linkage_name);
        if (!is_mangled(demangled))
            return g_steal_pointer(&demangled);
    }
    const char *name = die_string(die, DW_AT_name);
    if (name && strchr(name, ':') && is_from_mono(die))
        return aot_method_name(name, linkage_name);
    return name ? qualified_name(die, name) : NULL;
}
