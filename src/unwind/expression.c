#include "unwind/expression.h"

#include <dwarf.h>

enum {
    DEEPEST_OPERAND = 32,
};

/* Branches are not followed, so every expression ends. */
typedef struct {
    const Machine *machine;
    uint64_t operands[DEEPEST_OPERAND];
    unsigned count;
    StackEnd failure;
} Evaluation;

bool machine_read_word(const Machine *machine, uint64_t address, uint64_t *value)
{
    *value = 0;
    return stack_copy_read(machine->stack, address, value, machine->arch->word_size);
}

static uint64_t fail(Evaluation *evaluation, StackEnd why)
{
    if (evaluation->failure == STACK_COMPLETE)
        evaluation->failure = why;
    return 0;
}

static void push(Evaluation *evaluation, uint64_t value)
{
    if (evaluation->count == DEEPEST_OPERAND)
        fail(evaluation, STACK_NO_UNWIND_INFO);
    else
        evaluation->operands[evaluation->count++] = value;
}

static uint64_t peek(Evaluation *evaluation, unsigned depth)
{
    return depth < evaluation->count ? evaluation->operands[evaluation->count - 1 - depth]
                                     : fail(evaluation, STACK_NO_UNWIND_INFO);
}

static uint64_t pop(Evaluation *evaluation)
{
    uint64_t value = peek(evaluation, 0);
    evaluation->count -= evaluation->count > 0;
    return value;
}

static uint64_t register_value(Evaluation *evaluation, uint64_t number)
{
    const Registers *registers = evaluation->machine->registers;
    return registers_has(registers, number) ? registers->value[number]
                                            : fail(evaluation, STACK_NEEDS_REGISTER);
}

static uint64_t dereference(Evaluation *evaluation, uint64_t address)
{
    uint64_t value;
    return machine_read_word(evaluation->machine, address, &value)
               ? value
               : fail(evaluation, STACK_OUTSIDE_COPY);
}

static uint64_t combine(Evaluation *evaluation, uint8_t operation)
{
    uint64_t right = pop(evaluation), left = pop(evaluation);
    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        return fail(evaluation, STACK_NO_UNWIND_INFO);
    }
}

/* Returns what the operation pushes. */
static uint64_t operate(Evaluation *evaluation, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return op->atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return op->number;
    case DW_OP_reg0 ... DW_OP_reg31:
        return register_value(evaluation, op->atom - DW_OP_reg0);
    case DW_OP_regx:
        return register_value(evaluation, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_value(evaluation, op->atom - DW_OP_breg0) + op->number;
    case DW_OP_bregx:
        return register_value(evaluation, op->number) + op->number2;
    case DW_OP_call_frame_cfa:
        return evaluation->machine->cfa;
    case DW_OP_fbreg:
        return evaluation->machine->frame_base ? evaluation->machine->frame_base + op->number
                                               : fail(evaluation, STACK_NEEDS_REGISTER);
    case DW_OP_addr:
        return op->number + evaluation->machine->bias;
    case DW_OP_plus_uconst:
        return pop(evaluation) + op->number;
    case DW_OP_neg:
        return -pop(evaluation);
    case DW_OP_not:
        return ~pop(evaluation);
    case DW_OP_deref:
        return dereference(evaluation, pop(evaluation));
    case DW_OP_dup:
        return peek(evaluation, 0);
    case DW_OP_over:
        return peek(evaluation, 1);
    case DW_OP_stack_value:
        return pop(evaluation);
    default:
        return combine(evaluation, op->atom);
    }
}

StackEnd expression_compute(const Machine *machine, const Dwarf_Op *ops, size_t count,
                            uint64_t *result)
{
    Evaluation evaluation;
    evaluation.machine = machine;
    evaluation.count = 0;
    evaluation.failure = STACK_COMPLETE;
    for (size_t i = 0; i < count; i++) {
        if (ops[i].atom == DW_OP_drop)
            pop(&evaluation);
        else
            push(&evaluation, operate(&evaluation, &ops[i]));
    }
    *result = pop(&evaluation);
    if (machine->arch->word_size == sizeof(uint32_t))
        *result = (uint32_t)*result;
    return evaluation.failure;
}

bool expression_gives_value(const Dwarf_Op *last)
{
    return last->atom == DW_OP_stack_value || last->atom == DW_OP_implicit_value ||
           last->atom == DW_OP_regx || (last->atom >= DW_OP_reg0 && last->atom <= DW_OP_reg31);
}

StackEnd expression_fetch(const Machine *machine, const Dwarf_Op *ops, size_t count,
                          uint64_t *value)
{
    StackEnd failure = expression_compute(machine, ops, count, value);
    if (failure != STACK_COMPLETE)
        return failure;
    return expression_gives_value(&ops[count - 1]) || machine_read_word(machine, *value, value)
               ? STACK_COMPLETE
               : STACK_OUTSIDE_COPY;
}
