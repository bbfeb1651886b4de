/* DWARF expressions. libdw does the decoding, so the input is an array of Dwarf_Op. */
#include "fuzz/fuzz.h"
#include "process/stack_copy.h"
#include "unwind/expression.h"

enum {
    STACK_ADDRESS = 0x10000,
    STACK_WORDS = 64,
};

/* Registers and stack words point into the stack, so that chains of DW_OP_deref succeed. */
static void evaluate(const Arch *arch, const Dwarf_Op *ops, size_t count)
{
    uint64_t words[STACK_WORDS];
    for (unsigned i = 0; i < STACK_WORDS; i++)
        words[i] = STACK_ADDRESS + 8 * (i + 1);
    Registers registers = {0};
    for (unsigned i = 0; i < arch->register_count; i++)
        if (i != 1) /* one register is unknown */
            registers_set(&registers, i, words[i]);
    StackCopy stack = {.address = STACK_ADDRESS, .size = sizeof words, .bytes = (uint8_t *)words};
    Machine machine = {.arch = arch,
                       .registers = &registers,
                       .stack = &stack,
                       .cfa = words[STACK_WORDS / 2],
                       .frame_base = arch == &arch_i386 ? 0 : words[STACK_WORDS / 4]};
    uint64_t value;
    if (expression_fetch(&machine, ops, count, &value) == STACK_COMPLETE)
        g_assert(arch->word_size == sizeof value || value <= UINT32_MAX);
}

void fuzz(Bytes input)
{
    size_t count = input.size / sizeof(Dwarf_Op);
    g_autofree Dwarf_Op *ops = g_memdup2(input.data, count * sizeof(Dwarf_Op));
    evaluate(&arch_x86_64, ops, count);
    evaluate(&arch_i386, ops, count);
    evaluate(&arch_aarch64, ops, count);
}
