#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/range_index.h"
#include "symbols/die_name.h"
#include "symbols/split_unit.h"

enum {
    MAX_NESTING_DEPTH = 256,
    MAX_UNITS_LOADED_FOR_VARIABLES = 200,
};

typedef struct {
    Dwarf_Die die;     /* has the ranges and the line table */
    Dwarf_Die entries; /* the same DIE, or the split unit in a .dwo file */
    GArray *functions; /* DieRange; NULL until it is needed */
    GArray *variables; /* DieRange of one byte each; loaded with `functions` */
} CodeUnit;

typedef struct {
    Range range;
    CodeUnit *unit;
} UnitRange;

typedef struct {
    Range range;
    Dwarf_Die die;
} DieRange;

struct DebugInfo {
    char *directory;
    const char *missing_split;
    GPtrArray *units;
    unsigned units_loaded_for_variables;
    GArray *unit_ranges;
    GHashTable *names; /* function names by Dwarf_Die.addr, since building one can be slow */
};

static void source_call_clear(void *data)
{
    SourceCall *call = data;
    g_free(call->function);
    g_free(call->defined_in);
    g_free(call->file);
}

GArray *source_calls_new(void)
{
    GArray *calls = g_array_new(false, true, sizeof(SourceCall));
    g_array_set_clear_func(calls, source_call_clear);
    return calls;
}

static void unit_free(void *data)
{
    CodeUnit *unit = data;
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->variables, g_array_unref);
    g_free(unit);
}

/* Appends a copy of `element`, which starts with a Range, for each range of `die`. */
static void index_ranges(GArray *index, Dwarf_Die *die, Range *element)
{
    Dwarf_Addr base;
    /* Linkers leave discarded code with an address of 0 or 1, or with no size. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &element->start, &element->end)) > 0;)
        if (element->start > 1 && element->start < element->end)
            g_array_append_vals(index, element, 1);
}

DebugInfo *debug_info_new(Dwarf *dwarf, const char *directory)
{
    DebugInfo *info = g_new(DebugInfo, 1);
    *info = (DebugInfo){
        .directory = g_strdup(directory),
        .units = g_ptr_array_new_with_free_func(unit_free),
        .unit_ranges = g_array_new(false, false, sizeof(UnitRange)),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        UnitRange element = {.unit = g_new(CodeUnit, 1)};
        *element.unit = (CodeUnit){.die = die, .entries = die};
        g_ptr_array_add(info->units, element.unit);
        index_ranges(info->unit_ranges, &die, &element.range);
    }
    /* Mono's AOT images have a single unit, which has no address ranges. */
    if (info->units->len == 1 && info->unit_ranges->len == 0)
        g_array_append_vals(info->unit_ranges, &(UnitRange){{0, UINT64_MAX}, info->units->pdata[0]},
                            1);
    range_index_sort(info->unit_ranges);
    return info;
}

void debug_info_free(DebugInfo *info)
{
    g_free(info->directory);
    g_ptr_array_unref(info->units);
    g_array_unref(info->unit_ranges);
    g_hash_table_unref(info->names);
    g_free(info);
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static bool has_fixed_address(Dwarf_Die *variable, uint64_t *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return false;
    *address = operations->number;
    if (operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index)
        return dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
               dwarf_formaddr(&indexed, address) == 0;
    return operations->atom == DW_OP_addr;
}

static void index_entries(CodeUnit *unit, Dwarf_Die *parent, int depth)
{
    DieRange element;
    if (depth > MAX_NESTING_DEPTH || dwarf_child(parent, &element.die) != 0)
        return;
    do {
        int tag = dwarf_tag(&element.die);
        if (tag == DW_TAG_subprogram)
            index_ranges(unit->functions, &element.die, &element.range);
        if (tag == DW_TAG_variable && has_fixed_address(&element.die, &element.range.start)) {
            element.range.end = element.range.start + 1;
            g_array_append_val(unit->variables, element);
        }
        if (may_hold_functions(tag))
            index_entries(unit, &element.die, depth + 1);
    } while (dwarf_siblingof(&element.die, &element.die) == 0);
}

static void load_unit(DebugInfo *info, CodeUnit *unit)
{
    uint8_t type;
    Dwarf_Die split;
    const char *missing;
    if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton) {
        if (split_unit_find(&unit->die, info->directory, &split, &missing))
            unit->entries = split;
        else
            info->missing_split = missing;
    }
    unit->functions = g_array_new(false, false, sizeof(DieRange));
    unit->variables = g_array_new(false, false, sizeof(DieRange));
    index_entries(unit, &unit->entries, 0);
    range_index_sort(unit->variables);
    range_index_sort(unit->functions);
}

/* Appends the inlined calls under `parent` that hold `address`, outermost first. */
static bool find_inlined_calls(Dwarf_Die *parent, uint64_t address, GArray *chain, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING_DEPTH || dwarf_child(parent, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            g_array_append_val(chain, child);
            find_inlined_calls(&child, address, chain, depth + 1);
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined_calls(&child, address, chain, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
    if (!file)
        return NULL;
    const char *directory = die_string(unit, DW_AT_comp_dir);
    if (g_path_is_absolute(file) || (directory && g_path_is_absolute(directory)))
        return g_canonicalize_filename(file, g_path_is_absolute(file) ? NULL : directory);
    /* Distributions build with a relative DW_AT_comp_dir, which cannot be resolved. */
    return g_strdup(g_str_has_prefix(file, "./") ? file + 2 : file);
}

/* dwarf_decl_file treats file 0 as no file, but since DWARF 5 it is the unit's main file. */
static char *file_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Half version;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return full_path(&unit, dwarf_filesrc(files, index, NULL, NULL));
}

static SourceCall line_at(CodeUnit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (SourceCall){0};
    return (SourceCall){.file = full_path(&unit->die, dwarf_linesrc(row, NULL, NULL)),
                        .line = (unsigned)MAX(line, 0)};
}

static void name_call(DebugInfo *info, Dwarf_Die *die, SourceCall *call)
{
    if (!g_hash_table_contains(info->names, die->addr))
        g_hash_table_insert(info->names, die->addr, die_function_name(die));
    call->function = g_strdup(g_hash_table_lookup(info->names, die->addr));
    if (!dwarf_hasattr_integrate(die, DW_AT_external))
        call->defined_in = file_attribute(die, DW_AT_decl_file);
}

/* Appends to `chain` the function at `address`, then its inlined calls. NULL if no unit has it. */
static CodeUnit *find_chain(DebugInfo *info, uint64_t address, GArray *chain)
{
    const UnitRange *covering = range_index_find(info->unit_ranges, address);
    if (!covering)
        return NULL;
    CodeUnit *unit = covering->unit;
    if (!unit->functions)
        load_unit(info, unit);
    DieRange *function = range_index_find(unit->functions, address);
    if (function) {
        g_array_append_val(chain, function->die);
        find_inlined_calls(&function->die, address, chain, 0);
    }
    return unit;
}

GArray *debug_info_scopes(DebugInfo *info, uint64_t address)
{
    GArray *chain = g_array_new(false, false, sizeof(Dwarf_Die));
    find_chain(info, address, chain);
    return chain;
}

const char *debug_info_missing_split(const DebugInfo *info)
{
    return info->missing_split;
}

void debug_info_describe(DebugInfo *info, uint64_t address, GArray *calls)
{
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(Dwarf_Die));
    CodeUnit *unit = find_chain(info, address, chain);
    if (!unit)
        return;

    /*
     * The line table gives the innermost call's line. DW_AT_call_line of each inlined call gives
     * the line in the function that contains it.
     */
    SourceCall call = line_at(unit, address);
    for (unsigned i = chain->len; i > 1; i--) {
        Dwarf_Die *inlined = &g_array_index(chain, Dwarf_Die, i - 1);
        name_call(info, inlined, &call);
        g_array_append_val(calls, call);
        call = (SourceCall){.file = file_attribute(inlined, DW_AT_call_file),
                            .line = (unsigned)die_number(inlined, DW_AT_call_line)};
    }
    if (chain->len > 0)
        name_call(info, &g_array_index(chain, Dwarf_Die, 0), &call);
    g_array_append_val(calls, call);
}

static bool find_variable_in(const CodeUnit *unit, uint64_t address, Dwarf_Die *die)
{
    const DieRange *found = unit->variables ? range_index_find(unit->variables, address) : NULL;
    if (found)
        *die = found->die;
    return found != NULL;
}

/* No index maps a variable to its unit. The units already loaded for stacks are the likeliest. */
bool debug_info_find_variable(DebugInfo *info, uint64_t address, Dwarf_Die *die)
{
    for (unsigned i = 0; i < info->units->len; i++)
        if (find_variable_in(info->units->pdata[i], address, die))
            return true;
    for (unsigned i = 0; i < info->units->len; i++) {
        CodeUnit *unit = info->units->pdata[i];
        if (unit->variables || info->units_loaded_for_variables == MAX_UNITS_LOADED_FOR_VARIABLES)
            continue;
        info->units_loaded_for_variables++;
        load_unit(info, unit);
        if (find_variable_in(unit, address, die))
            return true;
    }
    return false;
}

bool debug_info_find_structure(DebugInfo *info, const char *name, Dwarf_Die *die)
{
    for (unsigned i = 0; i < info->units->len; i++)
        for (int end = dwarf_child(&((CodeUnit *)info->units->pdata[i])->die, die); !end;
             end = dwarf_siblingof(die, die))
            if (dwarf_tag(die) == DW_TAG_structure_type && dwarf_haschildren(die) > 0 &&
                g_strcmp0(dwarf_diename(die), name) == 0)
                return true;
    return false;
}
