/* The Arch descriptor for AArch64. */
#include "arch/aarch64.h"

#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <string.h>

/* NT_PRSTATUS holds x0 to x30, sp, pc and pstate. DWARF numbers them in the same order. */
enum {
    WORD = 8,
    NUMBER_REGISTER = 8, /* holds the system call's number */
    SLOT_PC = 32,
    SLOT_COUNT = 34,
    PAGE_BITS = 12,
};

#define SVC 0xd4000001U /* svc #0 */

uint32_t aarch64_instruction(Bytes code, size_t index)
{
    return index < code.size ? bytes_u32(code, index * AARCH64_INSTRUCTION_SIZE) : 0;
}

/* A `position` of 1 is the last instruction. */
static uint32_t instruction_from_end(Bytes code, size_t position)
{
    size_t size = position * AARCH64_INSTRUCTION_SIZE;
    return size <= code.size ? aarch64_instruction(bytes_after(code, code.size - size), 0) : 0;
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
 * If the kernel is going to restart a system call, it moves the pc back to the svc before the
 * ptrace stop. /proc shows a sleeping thread's pc after the svc, so this moves it forward to match.
 */
static void find_syscall(Bytes around, Registers *registers, Syscall *call, long *result)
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

static long syscall_number_at_end(Bytes code)
{
    if (instruction_from_end(code, 1) != SVC)
        return NO_SYSCALL;
    for (size_t position = 2; position * AARCH64_INSTRUCTION_SIZE <= code.size; position++) {
        uint32_t instruction = instruction_from_end(code, position);
        if ((instruction & 0x7fe0001f) == (0x52800000 | NUMBER_REGISTER)) /* mov x8, #number */
            return aarch64_field(instruction, 5, 16);
    }
    return NO_SYSCALL;
}

/* x0 holds the first argument until the result replaces it. */
static bool find_sampled_syscall(Bytes before_pc, const Registers *registers, bool in_kernel,
                                 Syscall *call, long *result)
{
    if (instruction_from_end(before_pc, 1) != SVC)
        return false;
    *call = arch_syscall_in_registers(&arch_aarch64, registers,
                                      (uint16_t)registers->value[NUMBER_REGISTER]);
    *result = in_kernel ? -ENOSYS : (long)registers->value[0];
    call->args[0] = in_kernel ? call->args[0] : UNKNOWN_ARGUMENT;
    return true;
}

static bool ends_with_call(Bytes code, uint64_t *callee)
{
    uint32_t last = instruction_from_end(code, 1);
    uint64_t address = code.address + code.size - AARCH64_INSTRUCTION_SIZE;
    bool is_direct = (last & 0xfc000000) == 0x94000000; /* bl */
    *callee = is_direct ? address + (uint64_t)(aarch64_signed_field(last, 0, 26) * 4) : 0;
    return is_direct || (last & 0xfefff000) == 0xd63f0000; /* blr, with authentication or not */
}

/* An adrp, and then an add or a load of a word with the rest of the address. */
static uint64_t data_address(Bytes code)
{
    uint32_t page = aarch64_instruction(code, 0), next = aarch64_instruction(code, 1);
    bool is_add = (next & 0xffc00000) == 0x91000000, is_load = (next & 0xffc00000) == 0xf9400000;
    if (code.address % AARCH64_INSTRUCTION_SIZE || (page & 0x9f000000) != 0x90000000 ||
        !(is_add || is_load))
        return 0;
    int64_t pages = aarch64_signed_field(page, 5, 19) * 4 + aarch64_field(page, 29, 2);
    return (((code.address >> PAGE_BITS) + (uint64_t)pages) << PAGE_BITS) +
           (uint64_t)aarch64_field(next, 10, 12) * (is_load ? WORD : 1);
}

static uint64_t stub_slot(Bytes code, uint64_t got_address G_GNUC_UNUSED)
{
    for (size_t i = 0; i < code.size / AARCH64_INSTRUCTION_SIZE; i++) {
        uint32_t page = aarch64_instruction(code, i), load = aarch64_instruction(code, i + 1);
        /* adrp x16, page; ldr x17, [x16, offset] */
        if ((page & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211)
            return data_address(bytes_after(code, i * AARCH64_INSTRUCTION_SIZE));
    }
    return 0;
}

/* After a header of 32 bytes, each stub has 16 or 24, and ends with br x17 and any padding. */
static uint64_t stub_start(Bytes code)
{
    enum {
        MAX_STUB_INSTRUCTIONS = 8
    };
    size_t count = 0;
    while (count < MIN(code.size / AARCH64_INSTRUCTION_SIZE, (size_t)MAX_STUB_INSTRUCTIONS) &&
           instruction_from_end(code, count + 1) != 0xd61f0220)
        count++;
    return code.address + code.size - count * AARCH64_INSTRUCTION_SIZE;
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
    .sample_slots = context_slots, /* enum perf_event_arm_regs has the same order */
    .interrupted_sp_offset = 168 + AARCH64_SP * WORD,
    .read_regset = read_regset,
    .restart_syscall = restart_syscall,
    .syscall_name = aarch64_syscall_name,
    .find_syscall = find_syscall,
    .find_first_argument = aarch64_find_first_argument,
    .syscall_number_at_end = syscall_number_at_end,
    .find_sampled_syscall = find_sampled_syscall,
    .trace_frame = aarch64_trace_frame,
    .ends_with_call = ends_with_call,
    .stub_slot = stub_slot,
    .stub_start = stub_start,
    .data_address = data_address,
};
