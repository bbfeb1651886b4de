#include "arch/aarch64.h"

#include <elf.h>
#include <glib.h>
#include <string.h>

/* The register set is x0 to x30, sp, pc and the flags, and DWARF counts them the same way. */
enum {
    WORD = 8,
    NUMBER_REGISTER = 8,
    SLOT_PC = 32,
    SLOT_COUNT = 34,
    PAGE_BITS = 12,
};

#define SVC 0xd4000001U

uint32_t aarch64_instruction(Code code, size_t index)
{
    uint32_t instruction = 0;
    if (index < code.size / AARCH64_INSTRUCTION_SIZE)
        memcpy(&instruction, code.bytes + index * AARCH64_INSTRUCTION_SIZE, sizeof instruction);
    return instruction;
}

/* 1 is the last. */
static uint32_t instruction_from_end(Code code, size_t place)
{
    size_t size = place * AARCH64_INSTRUCTION_SIZE;
    return size <= code.size ? aarch64_instruction(code_after(code, code.size - size), 0) : 0;
}

static void read_regset(const Regset *regset, Registers *registers, Syscall *call, long *result)
{
    *registers = (Registers){.pc = regset->words[SLOT_PC]};
    for (unsigned number = 0; number <= AARCH64_SP; number++)
        registers_set(registers, number, regset->words[number]);
    call->number = NO_SYSCALL;
    memcpy(call->args, regset->words, sizeof call->args);
    *result = (long)regset->words[0];
}

static void restart_syscall(Regset *regset, const Syscall *call)
{
    regset->words[0] = call->args[0];
    regset->words[SLOT_PC] -= AARCH64_INSTRUCTION_SIZE;
}

/*
 * Before it stops a thread, the kernel steps back to a call that it means to restart. /proc shows
 * a sleeper after the call, so that is where this puts it.
 */
static void find_syscall(Code around, Registers *registers, Syscall *call, long *result)
{
    if (aarch64_instruction(around, 1) == SVC) {
        registers->pc += AARCH64_INSTRUCTION_SIZE;
        *result = -ERESTARTSYS;
    } else if (aarch64_instruction(around, 0) == SVC) {
        call->args[0] = UNKNOWN_ARGUMENT;
    } else {
        return;
    }
    call->number = (uint16_t)registers->value[NUMBER_REGISTER];
}

static long syscall_ending(Code code)
{
    if (instruction_from_end(code, 1) != SVC)
        return NO_SYSCALL;
    for (size_t place = 2; place * AARCH64_INSTRUCTION_SIZE <= code.size; place++) {
        uint32_t instruction = instruction_from_end(code, place);
        if ((instruction & 0x7fe0001f) == (0x52800000 | NUMBER_REGISTER)) /* mov x8, #number */
            return aarch64_field(instruction, 5, 16);
    }
    return NO_SYSCALL;
}

static bool ends_with_call(Code code, uint64_t *callee)
{
    uint32_t last = instruction_from_end(code, 1);
    uint64_t address = code.address + code.size - AARCH64_INSTRUCTION_SIZE;
    bool is_direct = (last & 0xfc000000) == 0x94000000; /* bl */
    *callee = is_direct ? address + (uint64_t)(aarch64_signed_field(last, 0, 26) * 4) : 0;
    return is_direct || (last & 0xfefff000) == 0xd63f0000; /* blr, with authentication or not */
}

static uint64_t stub_slot(Code code, uint64_t offset_table G_GNUC_UNUSED)
{
    for (size_t i = 0; i < code.size / AARCH64_INSTRUCTION_SIZE; i++) {
        uint32_t page = aarch64_instruction(code, i), load = aarch64_instruction(code, i + 1);
        if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue; /* not adrp x16, page; ldr x17, [x16, offset] */
        int64_t pages = aarch64_signed_field(page, 5, 19) * 4 + aarch64_field(page, 29, 2);
        uint64_t here = (code.address + i * AARCH64_INSTRUCTION_SIZE) >> PAGE_BITS;
        return ((here + (uint64_t)pages) << PAGE_BITS) + aarch64_field(load, 10, 12) * WORD;
    }
    return 0;
}

static const Trampoline trampolines[] = {
    {"\x68\x11\x80\xd2\x01\0\0\xd4", 8, 4, 312}, /* mov x8, #139; svc #0 */
    {0},
};

// clang-format off
static const unsigned context_slots[] = {
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, SLOT_PC,
};
// clang-format on

const Arch arch_aarch64 = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .word_size = WORD,
    .register_count = AARCH64_SP + 1,
    .sp = AARCH64_SP,
    .fp = AARCH64_FP,
    .link_register = AARCH64_LR,
    .pointer_mask = (UINT64_C(1) << 48) - 1,
    .signs_pointers = true,
    .preserved_registers = (1U << (AARCH64_LR + 1)) - (1U << 19),
    .regset_size = SLOT_COUNT * WORD,
    .syscall_argument_registers = {0, 1, 2, 3, 4, 5},
    .trampolines = trampolines,
    .context_slots = context_slots,
    .interrupted_sp_offset = 168 + AARCH64_SP * WORD,
    .read_regset = read_regset,
    .restart_syscall = restart_syscall,
    .syscall_name = aarch64_syscall_name,
    .find_syscall = find_syscall,
    .find_first_argument = aarch64_find_first_argument,
    .syscall_ending = syscall_ending,
    .trace_frame = aarch64_trace_frame,
    .ends_with_call = ends_with_call,
    .stub_slot = stub_slot,
};
