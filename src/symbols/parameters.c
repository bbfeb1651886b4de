#include "symbols/parameters.h"

#include <dwarf.h>

#include "base/bytes.h"
#include "symbols/die_name.h"

enum {
    MAX_PARAMETERS = 32,
    MAX_NESTING_DEPTH = 64,
};

static ValueKind base_kind(Dwarf_Die *type)
{
    switch (die_number(type, DW_AT_encoding)) {
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char:
        if (g_strcmp0(die_string(type, DW_AT_name), "char") == 0)
            return VALUE_CHARACTER;
        return die_number(type, DW_AT_encoding) == DW_ATE_signed_char ? VALUE_SIGNED
                                                                      : VALUE_UNSIGNED;
    case DW_ATE_signed:
        return VALUE_SIGNED;
    case DW_ATE_unsigned:
    case DW_ATE_UTF:
        return VALUE_UNSIGNED;
    case DW_ATE_boolean:
        return VALUE_BOOLEAN;
    case DW_ATE_float:
        return VALUE_FLOAT;
    default:
        return VALUE_OTHER;
    }
}

static ValueType type_of(Dwarf_Die *parameter)
{
    ValueType type = {0};
    Dwarf_Die pointee;
    Dwarf_Word size;
    if (!die_plain_type(parameter, &type.die))
        return type;
    int tag = dwarf_tag(&type.die);
    if (tag == DW_TAG_base_type)
        type.kind = base_kind(&type.die);
    else if (tag == DW_TAG_enumeration_type)
        type.kind = VALUE_ENUMERATION;
    else if (tag == DW_TAG_pointer_type)
        type.kind = die_plain_type(&type.die, &pointee) && base_kind(&pointee) == VALUE_CHARACTER
                        ? VALUE_STRING
                        : VALUE_POINTER;
    else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
        type.kind = VALUE_POINTER;
    if (type.kind == VALUE_OTHER || dwarf_aggregate_size(&type.die, &size) != 0 || size == 0 ||
        size > sizeof(uint64_t))
        return (ValueType){0};
    type.size = (unsigned)size;
    return type;
}

static Expression expression_at(Dwarf_Die *die, unsigned name, uint64_t address)
{
    Expression expression = {0};
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_attr(die, name, &expression.attribute) &&
        dwarf_getlocation_addr(&expression.attribute, address, &ops, &count, 1) == 1) {
        expression.ops = ops;
        expression.count = count;
    }
    return expression;
}

static void read_location(Parameter *parameter, Dwarf_Die *die, uint64_t address)
{
    Dwarf_Attribute constant;
    Dwarf_Block block;
    parameter->location = expression_at(die, DW_AT_location, address);
    parameter->needs_prologue = parameter->location.count &&
                                parameter->location.attribute.form != DW_FORM_sec_offset &&
                                parameter->location.attribute.form != DW_FORM_loclistx;
    if (!dwarf_attr(die, DW_AT_const_value, &constant))
        return;
    if (dwarf_formblock(&constant, &block) == 0) {
        parameter->is_constant = block.length <= sizeof parameter->constant;
        parameter->constant = bytes_uint(bytes_of(block.data, block.length), 0, block.length);
    } else {
        parameter->is_constant = dwarf_formudata(&constant, &parameter->constant) == 0;
    }
}

static bool find_parameter(Dwarf_Die *scope, const char *name, Dwarf_Die *child)
{
    for (int end = dwarf_child(scope, child); !end; end = dwarf_siblingof(child, child))
        if (dwarf_tag(child) == DW_TAG_formal_parameter &&
            g_strcmp0(die_string(child, DW_AT_name), name) == 0)
            return true;
    return false;
}

/* An inlined or cloned function may omit parameters, so list those of its DW_AT_abstract_origin. */
static void add_parameters(GArray *parameters, Dwarf_Die *scope, unsigned call, uint64_t address)
{
    Dwarf_Die original, declared, concrete;
    if (!die_follow(scope, DW_AT_abstract_origin, &original))
        original = *scope;
    unsigned max_length = parameters->len + MAX_PARAMETERS;
    for (int end = dwarf_child(&original, &declared); !end && parameters->len < max_length;
         end = dwarf_siblingof(&declared, &declared)) {
        if (dwarf_tag(&declared) != DW_TAG_formal_parameter)
            continue;
        Parameter parameter = {
            .name = die_string(&declared, DW_AT_name), .call = call, .type = type_of(&declared)};
        if (!parameter.name)
            continue;
        if (find_parameter(scope, parameter.name, &concrete))
            read_location(&parameter, &concrete, address);
        g_array_append_val(parameters, parameter);
    }
}

static void find_body(Signature *signature, uint64_t address)
{
    Dwarf_Addr entry;
    g_autofree Dwarf_Addr *ends = NULL;
    if (dwarf_entrypc(&signature->function, &entry) != 0 ||
        dwarf_entry_breakpoints(&signature->function, &ends) <= 0)
        return;
    signature->body = ends[0];
    signature->is_in_prologue = address >= entry && address < ends[0];
}

Signature *signature_new(DebugInfo *info, uint64_t address)
{
    Signature *signature = g_new0(Signature, 1);
    signature->parameters = g_array_new(false, false, sizeof(Parameter));
    g_autoptr(GArray) scopes = info ? debug_info_scopes(info, address) : NULL;
    if (!scopes || scopes->len == 0)
        return signature;
    signature->function = g_array_index(scopes, Dwarf_Die, 0);
    signature->frame_base = expression_at(&signature->function, DW_AT_frame_base, address);
    find_body(signature, address);
    for (unsigned call = 0; call < scopes->len; call++)
        add_parameters(signature->parameters,
                       &g_array_index(scopes, Dwarf_Die, scopes->len - 1 - call), call, address);
    return signature;
}

void signature_free(Signature *signature)
{
    g_array_unref(signature->parameters);
    g_free(signature);
}

static bool find_call_site(Dwarf_Die *scope, uint64_t return_address, Dwarf_Die *site, int depth)
{
    Dwarf_Die child;
    for (int end = depth > MAX_NESTING_DEPTH || dwarf_child(scope, &child); !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        Dwarf_Attribute attribute;
        Dwarf_Addr address;
        if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
            dwarf_formaddr(dwarf_attr(&child,
                                      tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc,
                                      &attribute),
                           &address) == 0 &&
            address == return_address) {
            *site = child;
            return true;
        }
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            find_call_site(&child, return_address, site, depth + 1))
            return true;
    }
    return false;
}

/* A function that makes tail calls may have been re-entered since, with other arguments. */
static bool makes_tail_calls(Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    for (int end = depth > MAX_NESTING_DEPTH || dwarf_child(scope, &child); !end;
         end = dwarf_siblingof(&child, &child))
        if (dwarf_hasattr(&child, DW_AT_call_tail_call) ||
            dwarf_hasattr(&child, DW_AT_GNU_tail_call) || makes_tail_calls(&child, depth + 1))
            return true;
    return false;
}

static bool site_calls(Dwarf_Die *site, Dwarf_Die *function)
{
    Dwarf_Die origin;
    if (!die_follow(site, DW_AT_call_origin, &origin) &&
        !die_follow(site, DW_AT_abstract_origin, &origin))
        return false;
    g_autofree char *called = die_function_name(&origin);
    g_autofree char *found = die_function_name(function);
    return called && g_strcmp0(called, found) == 0;
}

Expression signature_passed_value(Signature *caller, uint64_t return_address, Signature *callee,
                                  unsigned register_number)
{
    Dwarf_Die site, passed;
    if (!caller->function.addr || !find_call_site(&caller->function, return_address, &site, 0) ||
        !site_calls(&site, &callee->function) || makes_tail_calls(&callee->function, 0))
        return (Expression){0};
    for (int end = dwarf_child(&site, &passed); !end; end = dwarf_siblingof(&passed, &passed)) {
        Expression where = expression_at(&passed, DW_AT_location, return_address);
        if (where.count == 1 && where.ops->atom == DW_OP_reg0 + register_number)
            return expression_at(&passed,
                                 dwarf_hasattr(&passed, DW_AT_call_value)
                                     ? DW_AT_call_value
                                     : DW_AT_GNU_call_site_value,
                                 return_address);
    }
    return (Expression){0};
}

const char *enumerator_name(const ValueType *type, uint64_t value)
{
    Dwarf_Die enumeration = type->die, child;
    uint64_t mask = UINT64_MAX >> (64 - 8 * type->size);
    for (int end = dwarf_child(&enumeration, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_enumerator &&
            (die_number(&child, DW_AT_const_value) & mask) == value)
            return die_string(&child, DW_AT_name);
    return NULL;
}
