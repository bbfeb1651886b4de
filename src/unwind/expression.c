#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_OPERAND_DEPTH = 32,
    MAX_STEPS = 1024, /* branches can make a loop */
    BRANCH_SIZE = 3,
};
typedef struct {
    const Machine *machine;
    uint64_t operands[MAX_OPERAND_DEPTH];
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

/* Operands have the size of the target's addresses. */
static int64_t as_signed(const Evaluation *evaluation, uint64_t value)
{
    return evaluation->machine->arch->word_size == sizeof(int32_t) ? (int32_t)value
                                                                   : (int64_t)value;
}

static uint64_t as_unsigned(const Evaluation *evaluation, uint64_t value)
{
    return evaluation->machine->arch->word_size == sizeof(uint32_t) ? (uint32_t)value : value;
}

static void push(Evaluation *evaluation, uint64_t value)
{
    if (evaluation->count == MAX_OPERAND_DEPTH)
        fail(evaluation, STACK_NO_UNWIND_INFO);
    else
        evaluation->operands[evaluation->count++] = as_unsigned(evaluation, value);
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

static uint64_t dereference(Evaluation *evaluation, uint64_t address, uint64_t size)
{
    uint64_t value = 0;
    if (size > evaluation->machine->arch->word_size)
        return fail(evaluation, STACK_NO_UNWIND_INFO);
    return stack_copy_read(evaluation->machine->stack, address, &value, size)
               ? value
               : fail(evaluation, STACK_OUTSIDE_COPY);
}

static uint64_t apply_signed(Evaluation *evaluation, uint8_t operation, int64_t left, int64_t right)
{
    switch (operation) {
    case DW_OP_shra:
        return (uint64_t)(left >> MIN((uint64_t)right, 63U));
    case DW_OP_div:
        if (right == 0)
            return fail(evaluation, STACK_NO_UNWIND_INFO);
        return right == -1 ? -(uint64_t)left : (uint64_t)(left / right);
    case DW_OP_ge:
        return left >= right;
    case DW_OP_gt:
        return left > right;
    case DW_OP_le:
        return left <= right;
    case DW_OP_lt:
        return left < right;
    default:
        return fail(evaluation, STACK_NO_UNWIND_INFO);
    }
}

static uint64_t apply_binary(Evaluation *evaluation, uint8_t operation)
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
    case DW_OP_mod:
        return right ? left % right : fail(evaluation, STACK_NO_UNWIND_INFO);
    default:
        return apply_signed(evaluation, operation, as_signed(evaluation, left),
                            as_signed(evaluation, right));
    }
}

/* Returns what the operation pushes. */
static uint64_t apply(Evaluation *evaluation, const Dwarf_Op *op)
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
        return dereference(evaluation, pop(evaluation), evaluation->machine->arch->word_size);
    case DW_OP_deref_size:
        return dereference(evaluation, pop(evaluation), op->number);
    case DW_OP_abs: {
        uint64_t value = pop(evaluation);
        return as_signed(evaluation, value) < 0 ? -value : value;
    }
    case DW_OP_pick:
        return peek(evaluation, (uint8_t)op->number);
    case DW_OP_dup:
        return peek(evaluation, 0);
    case DW_OP_over:
        return peek(evaluation, 1);
    case DW_OP_stack_value:
        return pop(evaluation);
    default:
        return apply_binary(evaluation, op->atom);
    }
}

/* Moves the top operand below the next `depth` ones. */
static void sink(Evaluation *evaluation, unsigned depth)
{
    uint64_t top = peek(evaluation, 0);
    if (depth >= evaluation->count) {
        fail(evaluation, STACK_NO_UNWIND_INFO);
        return;
    }
    uint64_t *place = evaluation->operands + evaluation->count - 1 - depth;
    memmove(place + 1, place, depth * sizeof top);
    *place = top;
}

/* A branch counts bytes from its own end, and may lead to the end of the expression. */
static size_t branch_target(Evaluation *evaluation, const Dwarf_Op *ops, size_t count, size_t index)
{
    uint64_t offset = ops[index].offset + BRANCH_SIZE + (uint64_t)(int16_t)ops[index].number;
    for (size_t i = 0; i < count; i++)
        if (ops[i].offset == offset)
            return i;
    if ((int64_t)offset < (int64_t)ops[count - 1].offset)
        fail(evaluation, STACK_NO_UNWIND_INFO);
    return count;
}

/* Carries out the operation at `index`, and returns the index of the next. */
static size_t execute(Evaluation *evaluation, const Dwarf_Op *ops, size_t count, size_t index)
{
    uint8_t atom = ops[index].atom;
    if (atom == DW_OP_skip || (atom == DW_OP_bra && pop(evaluation)))
        return branch_target(evaluation, ops, count, index);
    if (atom == DW_OP_drop)
        pop(evaluation);
    else if (atom == DW_OP_swap || atom == DW_OP_rot)
        sink(evaluation, atom == DW_OP_swap ? 1 : 2);
    else if (atom != DW_OP_bra && atom != DW_OP_nop)
        push(evaluation, apply(evaluation, &ops[index]));
    return index + 1;
}

StackEnd expression_compute(const Machine *machine, const Dwarf_Op *ops, size_t count,
                            uint64_t *result)
{
    Evaluation evaluation;
    evaluation.machine = machine;
    evaluation.count = 0;
    evaluation.failure = STACK_COMPLETE;
    size_t next = 0;
    for (unsigned steps = 0; next < count && steps < MAX_STEPS; steps++)
        next = execute(&evaluation, ops, count, next);
    *result = next < count ? fail(&evaluation, STACK_NO_UNWIND_INFO) : pop(&evaluation);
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
