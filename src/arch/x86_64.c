#include "arch/x86.h"

#include <elf.h>
#include <glib.h>

/* DWARF's numbers. */
// clang-format off
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
// clang-format on

/* Places in the kernel's struct user_regs_struct. */
enum {
    SLOT_ORIG_RAX = 15,
    SLOT_COUNT = 27,
};
static const unsigned slots[] = {
    [R15] = 0,  [R14] = 1,  [R13] = 2,  [R12] = 3,  [RBP] = 4,  [RBX] = 5,
    [R11] = 6,  [R10] = 7,  [R9] = 8,   [R8] = 9,   [RAX] = 10, [RCX] = 11,
    [RDX] = 12, [RSI] = 13, [RDI] = 14, [RIP] = 16, [RSP] = 19,
};

static void read_regset(const Regset *regset, Registers *registers, Syscall *call, long *result)
{
    *registers = (Registers){.pc = regset->words[slots[RIP]]};
    for (unsigned number = 0; number < G_N_ELEMENTS(slots); number++)
        registers_set(registers, number, regset->words[slots[number]]);

    call->number = MAX((long)regset->words[SLOT_ORIG_RAX], NO_SYSCALL);
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        call->args[i] = registers->value[arch_x86_64.syscall_argument_registers[i]];
    *result = (long)registers->value[RAX];
}

static void set_syscall_result(Regset *regset, long result)
{
    regset->words[slots[RAX]] = (uint64_t)result;
}

/* Whether the last `length` bytes of `code` are one instruction. */
static bool decode_last(Code code, unsigned length, X86Instruction *instruction)
{
    return length <= code.size &&
           x86_decode(code.bytes + code.size - length, length, instruction) &&
           instruction->length == length;
}

static long syscall_ending(Code code)
{
    X86Instruction last;
    if (!decode_last(code, 2, &last) || last.opcode != X86_ESCAPED + 0x05) /* syscall */
        return NO_SYSCALL;
    code.size -= last.length;
    if (!decode_last(code, 5, &last) || last.opcode != 0xb8) /* mov eax, imm32 */
        return NO_SYSCALL;
    return last.immediate;
}

static bool ends_with_call(Code code, uint64_t *callee)
{
    X86Instruction last;
    *callee = 0;
    if (decode_last(code, 5, &last) && last.opcode == 0xe8) { /* call rel32 */
        *callee = code.address + code.size + (uint64_t)last.immediate;
        return true;
    }
    for (unsigned length = 2; length <= 7; length++)
        if (decode_last(code, length, &last) && last.opcode == 0xff && (last.reg & 7) == 2)
            return true;
    return false;
}

static uint64_t stub_slot(Code code)
{
    X86Instruction next;
    for (size_t at = 0; x86_decode(code.bytes + at, code.size - at, &next); at += next.length) {
        if (next.opcode == 0xff && ((next.reg & 7) == 4 || (next.reg & 7) == 2) &&
            next.base == X86_NO_REGISTER &&
            next.rm == X86_NO_REGISTER) /* jmp or call [rip + displacement] */
            return code.address + at + next.length + (uint64_t)next.displacement;
    }
    return 0;
}

const Arch arch_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = RIP + 1,
    .sp = RSP,
    .fp = RBP,
    .preserved_registers = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .red_zone = 128,
    .regset_size = SLOT_COUNT * sizeof(uint64_t),
    .syscall_argument_registers = {RDI, RSI, RDX, R10, R8, R9},
    .read_regset = read_regset,
    .set_syscall_result = set_syscall_result,
    .syscall_name = x86_64_syscall_name,
    .syscall_ending = syscall_ending,
    .trace_frame = x86_trace_frame,
    .ends_with_call = ends_with_call,
    .stub_slot = stub_slot,
};
