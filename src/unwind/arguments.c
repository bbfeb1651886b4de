#include "unwind/arguments.h"

#include <dwarf.h>

#include "base/clock.h"
#include "unwind/value_text.h"

enum {
    MAX_EXPRESSION_OPS = 32,
    MAX_ENTRY_VALUE_DEPTH = 8,
};

#define OPTIMIZED_OUT "<optimized out>"
#define UNAVAILABLE "<unavailable>"

struct ArgumentReader {
    GHashTable *by_module; /* GHashTable of Signature, by address */
};

typedef struct {
    ArgumentReader *reader;
    const UnwindInput *input;
    const GArray *frames;
} ReadContext;

ArgumentReader *argument_reader_new(void)
{
    ArgumentReader *reader = g_new(ArgumentReader, 1);
    reader->by_module = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    return reader;
}

void argument_reader_free(ArgumentReader *reader)
{
    g_hash_table_unref(reader->by_module);
    g_free(reader);
}

static const RawFrame *frame_at(const ReadContext *context, unsigned depth)
{
    return &g_array_index(context->frames, RawFrame, depth);
}

static const FrameState *state_at(const ReadContext *context, unsigned depth)
{
    return &g_array_index(context->input->states, FrameState, depth);
}

/* NULL if the frame has no state or no module. */
static Signature *signature_at(const ReadContext *context, unsigned depth)
{
    const RawFrame *frame = depth < context->input->states->len ? frame_at(context, depth) : NULL;
    if (!frame || !frame->module || frame->is_signal_frame || module_has_changed(frame->module))
        return NULL;
    GHashTable *signatures = g_hash_table_lookup(context->reader->by_module, frame->module);
    if (!signatures) {
        signatures = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)signature_free);
        g_hash_table_insert(context->reader->by_module, frame->module, signatures);
    }
    void *address = GSIZE_TO_POINTER(frame->module_address);
    if (!g_hash_table_contains(signatures, address))
        g_hash_table_insert(signatures, address,
                            signature_new(module_debug_info(frame->module), frame->module_address));
    return g_hash_table_lookup(signatures, address);
}

static Machine machine_of(const ReadContext *context, unsigned depth)
{
    const FrameState *state = state_at(context, depth);
    const RawFrame *frame = frame_at(context, depth);
    Machine machine = {context->input->arch,
                       &state->registers,
                       context->input->stack,
                       state->cfa,
                       0,
                       frame->pc - state->made_call - frame->module_address};
    Expression base = signature_at(context, depth)->frame_base;
    /* After an epilogue the frame pointer is the caller's, and points past this frame. */
    if (expression_compute(&machine, base.ops, base.count, &machine.frame_base) != STACK_COMPLETE ||
        machine.frame_base > state->cfa)
        machine.frame_base = 0;
    return machine;
}

static StackEnd compute(const ReadContext *context, unsigned depth, Expression expression,
                        unsigned nesting, uint64_t *result);

/* Evaluates DW_OP_entry_value, a register's value on entry, from the caller's DW_TAG_call_site. */
static StackEnd entry_value(const ReadContext *context, unsigned depth, Expression expression,
                            const Dwarf_Op *op, unsigned nesting, uint64_t *value)
{
    Dwarf_Attribute inner;
    Dwarf_Op *ops;
    size_t count;
    Signature *caller = signature_at(context, depth + 1);
    if (!caller || nesting == MAX_ENTRY_VALUE_DEPTH ||
        dwarf_getlocation_attr(&expression.attribute, op, &inner) != 0 ||
        dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1 || ops->atom < DW_OP_reg0 ||
        ops->atom > DW_OP_reg31)
        return STACK_NO_UNWIND_INFO;
    Expression passed =
        signature_passed_value(caller, frame_at(context, depth + 1)->module_address + 1,
                               signature_at(context, depth), ops->atom - DW_OP_reg0);
    return compute(context, depth + 1, passed, nesting + 1, value);
}

/* Copies an operation to `simple`, as a constant if expression_compute cannot evaluate it. */
static StackEnd simplify(const ReadContext *context, unsigned depth, Expression expression,
                         size_t index, unsigned nesting, Dwarf_Op *simple)
{
    const Dwarf_Op *op = &expression.ops[index];
    Dwarf_Attribute indexed;
    Dwarf_Block block;
    *simple = (Dwarf_Op){.atom = DW_OP_constu};
    switch (op->atom) {
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return entry_value(context, depth, expression, op, nesting, &simple->number);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        simple->atom = DW_OP_addr;
        return dwarf_getlocation_attr(&expression.attribute, op, &indexed) == 0 &&
                       dwarf_formaddr(&indexed, &simple->number) == 0
                   ? STACK_COMPLETE
                   : STACK_NO_UNWIND_INFO;
    case DW_OP_implicit_value:
        if (dwarf_getlocation_implicit_value(&expression.attribute, op, &block) != 0 ||
            block.length > sizeof simple->number)
            return STACK_NO_UNWIND_INFO;
        simple->number = bytes_uint(bytes_of(block.data, block.length), 0, block.length);
        return STACK_COMPLETE;
    default:
        *simple = *op;
        return STACK_COMPLETE;
    }
}

static StackEnd compute(const ReadContext *context, unsigned depth, Expression expression,
                        unsigned nesting, uint64_t *result)
{
    Dwarf_Op ops[MAX_EXPRESSION_OPS];
    StackEnd end = expression.count && expression.count <= MAX_EXPRESSION_OPS
                       ? STACK_COMPLETE
                       : STACK_NO_UNWIND_INFO;
    for (size_t i = 0; end == STACK_COMPLETE && i < expression.count; i++)
        end = simplify(context, depth, expression, i, nesting, &ops[i]);
    Machine machine = machine_of(context, depth);
    return end == STACK_COMPLETE ? expression_compute(&machine, ops, expression.count, result)
                                 : end;
}

static Dwarf_Op cfa_rule_at(Module *module, uint64_t address)
{
    g_autofree Dwarf_Frame *frame = module_frame_at(module, address);
    Dwarf_Op *ops;
    size_t count;
    return frame && dwarf_frame_cfa(frame, &ops, &count) == 0 && count > 0 ? *ops : (Dwarf_Op){0};
}

/* Whether the frame is fully set up: false in a prologue, and once an epilogue has begun. */
static bool has_whole_frame(const ReadContext *context, unsigned depth)
{
    const Signature *signature = signature_at(context, depth);
    const RawFrame *frame = frame_at(context, depth);
    if (signature->is_in_prologue || state_at(context, depth)->made_call || !signature->body)
        return !signature->is_in_prologue;
    Dwarf_Op now = cfa_rule_at(frame->module, frame->module_address),
             in_body = cfa_rule_at(frame->module, signature->body);
    return now.number == in_body.number && now.number2 >= in_body.number2;
}

/* Stores the value in `bits` and returns NULL, or returns a placeholder such as OPTIMIZED_OUT. */
static const char *fetch_value(const ReadContext *context, unsigned depth,
                               const Parameter *parameter, uint64_t *bits)
{
    *bits = parameter->constant;
    if (parameter->is_constant || parameter->location.count == 0)
        return parameter->is_constant ? NULL : OPTIMIZED_OUT;
    if (parameter->needs_prologue && !has_whole_frame(context, depth))
        return UNAVAILABLE;
    const Dwarf_Op *last = &parameter->location.ops[parameter->location.count - 1];
    uint64_t result;
    StackEnd end = compute(context, depth, parameter->location, 0, &result);
    if (end != STACK_COMPLETE)
        return end == STACK_NO_UNWIND_INFO ? OPTIMIZED_OUT : UNAVAILABLE;
    if (!expression_gives_value(last))
        return stack_copy_read(context->input->stack, result, bits, parameter->type.size)
                   ? NULL
                   : UNAVAILABLE;
    *bits = result;
    return parameter->type.size <= context->input->arch->word_size ? NULL : UNAVAILABLE;
}

GArray *arguments_read(ArgumentReader *reader, Profile *profile, Task *task,
                       const UnwindInput *input, const GArray *frames, int64_t deadline)
{
    GArray *arguments = g_array_new(false, true, sizeof(Argument));
    ReadContext context = {reader, input, frames};
    for (unsigned depth = 0; depth < MIN(input->states->len, frames->len); depth++) {
        const Signature *signature = signature_at(&context, depth);
        for (unsigned i = 0; signature && i < signature->parameters->len; i++) {
            const Parameter *parameter = &g_array_index(signature->parameters, Parameter, i);
            uint64_t bits = 0;
            const char *placeholder = parameter->type.kind == VALUE_OTHER
                                          ? "..."
                                          : fetch_value(&context, depth, parameter, &bits);
            StringSource strings = {task, input->space, clock_now() < deadline};
            g_autofree char *text =
                placeholder ? NULL : value_text(&parameter->type, bits, &strings);
            Argument argument = {depth, parameter->call, profile_string(profile, parameter->name),
                                 profile_string(profile, placeholder ? placeholder : text)};
            g_array_append_val(arguments, argument);
        }
    }
    return arguments;
}
