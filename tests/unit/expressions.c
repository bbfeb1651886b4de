/* The evaluator of DWARF expressions. */
#include <dwarf.h>

#include "support/suites.h"
#include "unwind/expression.h"

enum {
    STACK_ADDRESS = 0x1000,
    MAX_OPS = 8,
};

#define FAILS INT64_MIN

/* Each operation is its code, its operand, 0, and its offset in bytes, which only branches need. */
static const struct {
    int64_t result;
    Dwarf_Op ops[MAX_OPS];
} expressions[] = {
    {4, {{.atom = DW_OP_lit3}, {.atom = DW_OP_lit7}, {.atom = DW_OP_swap}, {.atom = DW_OP_minus}}},
    {5, {{.atom = DW_OP_lit5}, {.atom = DW_OP_lit6}, {.atom = DW_OP_lit7}, {DW_OP_pick, 2, 0, 0}}},
    {2, {{.atom = DW_OP_lit1}, {.atom = DW_OP_lit2}, {.atom = DW_OP_lit3}, {.atom = DW_OP_rot}}},
    {-4, {{DW_OP_consts, (Dwarf_Word)-16, 0, 0}, {.atom = DW_OP_lit2}, {.atom = DW_OP_shra}}},
    {-3, {{DW_OP_consts, (Dwarf_Word)-7, 0, 0}, {.atom = DW_OP_lit2}, {.atom = DW_OP_div}}},
    {1,
     {{DW_OP_consts, (Dwarf_Word)-7, 0, 0},
      {.atom = DW_OP_abs},
      {.atom = DW_OP_lit3},
      {.atom = DW_OP_mod}}},
    {1, {{DW_OP_consts, (Dwarf_Word)-1, 0, 0}, {.atom = DW_OP_lit0}, {.atom = DW_OP_lt}}},
    {0x0201, {{DW_OP_constu, STACK_ADDRESS, 0, 0}, {DW_OP_deref_size, 2, 0, 0}}},
    {9,
     {{DW_OP_lit9, 0, 0, 0}, {DW_OP_lit1, 0, 0, 1}, {DW_OP_bra, 1, 0, 2}, {DW_OP_lit4, 0, 0, 5}}},
    {4,
     {{DW_OP_lit9, 0, 0, 0}, {DW_OP_lit0, 0, 0, 1}, {DW_OP_bra, 1, 0, 2}, {DW_OP_lit4, 0, 0, 5}}},
    {0,
     {{DW_OP_lit3, 0, 0, 0},
      {DW_OP_lit1, 0, 0, 1},
      {DW_OP_minus, 0, 0, 2},
      {DW_OP_dup, 0, 0, 3},
      {DW_OP_bra, (Dwarf_Word)-6, 0, 4}}},
    {FAILS, {{DW_OP_lit1, 0, 0, 0}, {DW_OP_skip, (Dwarf_Word)-3, 0, 1}}},
    {FAILS, {{.atom = DW_OP_lit1}, {.atom = DW_OP_swap}}},
    {FAILS, {{.atom = DW_OP_lit1}, {.atom = DW_OP_lit0}, {.atom = DW_OP_div}}},
    {FAILS, {{DW_OP_constu, STACK_ADDRESS, 0, 0}, {DW_OP_deref_size, 200, 0, 0}}},
};

TEST_EACH(an_expression_has_its_value_at_either_word_size, 2 * G_N_ELEMENTS(expressions))
{
    const Dwarf_Op *ops = expressions[_i / 2].ops;
    size_t count = 0;
    while (count < MAX_OPS && ops[count].atom)
        count++;
    uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7, 8};
    StackCopy stack = {.address = STACK_ADDRESS, .bytes = bytes, .size = sizeof bytes};
    Machine machine = {.arch = _i % 2 ? &arch_i386 : &arch_x86_64, .stack = &stack};
    uint64_t result;
    StackEnd end = expression_compute(&machine, ops, count, &result);
    int64_t expected = expressions[_i / 2].result;
    ck_assert_int_eq(end == STACK_COMPLETE, expected != FAILS);
    if (expected != FAILS)
        ck_assert_uint_eq(result, _i % 2 ? (uint32_t)expected : (uint64_t)expected);
}
