/* The Arch descriptor for 32-bit x86, whose processes a 64-bit kernel also runs. */
#include "arch/x86.h"

#include <elf.h>
#include <glib.h>
#include <string.h>

/* DWARF register numbers. */
// clang-format off
enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };
// clang-format on

enum {
    WORD = 4,
    FIRST_TIME64_SYSCALL = 403,
};

/* Word indexes in the kernel's struct user_regs_struct32. */
enum {
    SLOT_ORIG_EAX = 11,
    SLOT_COUNT = 17,
};
static const unsigned slots[] = {
    [EBX] = 0, [ECX] = 1, [EDX] = 2,  [ESI] = 3,  [EDI] = 4,
    [EBP] = 5, [EAX] = 6, [EIP] = 12, [ESP] = 15,
};

static void read_regset(const Regset *regset, Registers *registers, Syscall *call, long *result)
{
    uint32_t words[SLOT_COUNT];
    memcpy(words, regset, sizeof words);
    *registers = (Registers){.pc = words[slots[EIP]]};
    for (unsigned number = 0; number < G_N_ELEMENTS(slots); number++)
        registers_set(registers, number, words[slots[number]]);

    *call = arch_syscall_in_registers(&arch_i386, registers,
                                      MAX((int32_t)words[SLOT_ORIG_EAX], NO_SYSCALL));
    *result = (int32_t)registers->value[EAX];
}

static void restart_syscall(Regset *regset, const Syscall *call G_GNUC_UNUSED)
{
    int32_t narrow = -ERESTARTNOHAND;
    memcpy((uint8_t *)regset + slots[EAX] * WORD, &narrow, WORD);
}

static unsigned time_size(long number)
{
    return number >= FIRST_TIME64_SYSCALL ? sizeof(int64_t) : WORD;
}

static long socket_syscall(uint64_t selector)
{
    enum {
        CONNECT = 362,
        ACCEPT4 = 364,
        SENDTO = 369,
        SENDMSG,
        RECVFROM,
        RECVMSG
    };
    static const long numbers[] = {
        [3] = CONNECT,   [5] = ACCEPT4,  [9] = SENDTO,   [10] = RECVFROM, [11] = SENDTO,
        [12] = RECVFROM, [16] = SENDMSG, [17] = RECVMSG, [18] = ACCEPT4,
    };
    return selector < G_N_ELEMENTS(numbers) && numbers[selector] ? numbers[selector] : NO_SYSCALL;
}

/* Every system call goes through __kernel_vsyscall in the vDSO, so the code shows no number. */
static long syscall_number_at_end(Bytes code G_GNUC_UNUSED)
{
    return NO_SYSCALL;
}

/* However a call enters the kernel, it returns to just after an int 0x80. */
static bool find_sampled_syscall(Bytes before_pc, const Registers *registers,
                                 bool in_kernel G_GNUC_UNUSED, Syscall *call, long *result)
{
    if (!bytes_match(before_pc, before_pc.size - 2, "\xcd\x80", 2))
        return false;
    *call = arch_syscall_in_registers(&arch_i386, registers, UNKNOWN_SYSCALL);
    *result = (int32_t)registers->value[EAX];
    return true;
}

static bool trace_frame(Bytes function, uint64_t pc, FrameLayout *layout)
{
    return x86_trace_frame(function, pc, WORD, layout);
}

static bool trace_return(Bytes code, uint64_t pc, FrameLayout *layout)
{
    return x86_trace_return(code, pc, WORD, layout);
}

static bool ends_with_call(Bytes code, uint64_t *callee)
{
    return x86_ends_with_call(code, WORD, callee);
}

static unsigned instruction_size(Bytes code)
{
    X86Instruction instruction;
    return x86_decode(code, WORD, &instruction) ? instruction.length : 0;
}

static uint64_t jump_target(Bytes code)
{
    return x86_jump_target(code, WORD);
}

static uint64_t stub_slot(Bytes code, uint64_t got_address)
{
    return x86_stub_slot(code, WORD, got_address);
}

static const Trampoline trampolines[] = {
    {"\xb8\xad\0\0\0\xcd\x80", 7, 5, 160},   /* mov eax,173; int 0x80 */
    {"\x58\xb8\x77\0\0\0\xcd\x80", 8, 0, 4}, /* pop eax; mov eax,119; int 0x80 */
    {"\xb8\x77\0\0\0\xcd\x80", 7, 5, 0},
    {0},
};

/* Word indexes in struct sigcontext. */
static const unsigned context_slots[] = {
    [EDI] = 4, [ESI] = 5,  [EBP] = 6,  [ESP] = 7,  [EBX] = 8,
    [EDX] = 9, [ECX] = 10, [EAX] = 11, [EIP] = 14, [EIP + 1] = 14,
};

/* As in enum perf_event_x86_regs. */
static const unsigned sample_slots[] = {
    [EAX] = 0, [EBX] = 1, [ECX] = 2, [EDX] = 3, [ESI] = 4,
    [EDI] = 5, [EBP] = 6, [ESP] = 7, [EIP] = 8, [EIP + 1] = 8,
};

const Arch arch_i386 = {
    .name = "i386",
    .elf_machine = EM_386,
    .word_size = WORD,
    .register_count = EIP + 1,
    .sp = ESP,
    .fp = EBP,
    .pointer_mask = UINT32_MAX,
    .preserved_registers = 1 << EBX | 1 << EBP | 1 << ESI | 1 << EDI,
    .regset_size = SLOT_COUNT * WORD,
    .syscall_argument_registers = {EBX, ECX, EDX, ESI, EDI, EBP},
    .entry_layout = {.sp_depth = WORD, .return_depth = WORD},
    .sample_slots = sample_slots,
    .breakpoint_size = sizeof(long), /* a long of the kernel, not of the target */
    .trampolines = trampolines,
    .context_slots = context_slots,
    .interrupted_sp_offset = (3 + 7) * WORD,
    .read_regset = read_regset,
    .restart_syscall = restart_syscall,
    .syscall_name = i386_syscall_name,
    .time_size = time_size,
    .socket_syscall = socket_syscall,
    .syscall_number_at_end = syscall_number_at_end,
    .find_sampled_syscall = find_sampled_syscall,
    .trace_frame = trace_frame,
    .trace_return = trace_return,
    .ends_with_call = ends_with_call,
    .instruction_size = instruction_size,
    .jump_target = jump_target,
    .stub_slot = stub_slot,
};
