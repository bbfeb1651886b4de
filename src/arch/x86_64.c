/* The Arch descriptor for x86-64. */
#include "arch/x86.h"

#include <elf.h>
#include <glib.h>

/* DWARF register numbers. */
// clang-format off
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
// clang-format on

enum {
    WORD = 8,
};

/* Word indexes in the kernel's struct user_regs_struct. */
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

    *call = arch_syscall_in_registers(&arch_x86_64, registers,
                                      MAX((long)regset->words[SLOT_ORIG_RAX], NO_SYSCALL));
    *result = (long)registers->value[RAX];
}

/* With ERESTARTNOHAND the kernel restarts the call, unless a signal handler runs first. */
static void restart_syscall(Regset *regset, const Syscall *call G_GNUC_UNUSED)
{
    regset->words[slots[RAX]] = (uint64_t)-ERESTARTNOHAND;
}

static long syscall_number_at_end(Bytes code)
{
    X86Instruction last;
    if (!x86_decode_last(code, 2, WORD, &last) || last.opcode != X86_ESCAPED + 0x05) /* syscall */
        return NO_SYSCALL;
    code.size -= last.length;
    if (bytes_match(code, code.size - 2, "\x31\xc0", 2)) /* xor eax, eax */
        return 0;
    if (!x86_decode_last(code, 5, WORD, &last) || last.opcode != 0xb8) /* mov eax, imm32 */
        return NO_SYSCALL;
    return last.immediate;
}

/* The syscall instruction leaves its return address in rcx, and the kernel puts -ENOSYS in rax. */
static bool find_sampled_syscall(Bytes before_pc, const Registers *registers,
                                 bool in_kernel G_GNUC_UNUSED, Syscall *call, long *result)
{
    if (registers->value[RCX] != registers->pc ||
        !bytes_match(before_pc, before_pc.size - 2, "\x0f\x05", 2))
        return false;
    long number = syscall_number_at_end(before_pc);
    *call =
        arch_syscall_in_registers(&arch_x86_64, registers, number < 0 ? UNKNOWN_SYSCALL : number);
    *result = (long)registers->value[RAX];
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

static bool ends_with_thread_start(Bytes code)
{
    static const char musl[] = "\x31\xed\x5f\x41\xff\xd1"; /* xor ebp,ebp; pop rdi; call r9 */
    size_t size = sizeof musl - 1;
    return bytes_match(code, code.size - size, musl, size);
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

/* A ModRM byte for an operand that is relative to rip, and its displacement. */
static uint64_t data_address(Bytes code)
{
    enum {
        SIZE = 1 + sizeof(int32_t)
    };
    return code.size >= SIZE && (bytes_u8(code, 0) & 0xc7) == 0x05
               ? code.address + SIZE + (uint64_t)bytes_int(code, 1, sizeof(int32_t))
               : 0;
}

static const Trampoline trampolines[] = {
    {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 7, 40}, /* mov rax,15; syscall */
    {0},
};

/* Word indexes in struct sigcontext. */
static const unsigned context_slots[] = {
    [R8] = 0,   [R9] = 1,   [R10] = 2,  [R11] = 3,  [R12] = 4,  [R13] = 5,
    [R14] = 6,  [R15] = 7,  [RDI] = 8,  [RSI] = 9,  [RBP] = 10, [RBX] = 11,
    [RDX] = 12, [RAX] = 13, [RCX] = 14, [RSP] = 15, [RIP] = 16, [RIP + 1] = 16,
};

/* As in enum perf_event_x86_regs. */
static const unsigned sample_slots[] = {
    [RAX] = 0,  [RBX] = 1,  [RCX] = 2,  [RDX] = 3,  [RSI] = 4,  [RDI] = 5,
    [RBP] = 6,  [RSP] = 7,  [RIP] = 8,  [R8] = 16,  [R9] = 17,  [R10] = 18,
    [R11] = 19, [R12] = 20, [R13] = 21, [R14] = 22, [R15] = 23, [RIP + 1] = 8,
};

const Arch arch_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .word_size = WORD,
    .register_count = RIP + 1,
    .sp = RSP,
    .fp = RBP,
    .pointer_mask = UINT64_MAX,
    .preserved_registers = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .red_zone = 128,
    .regset_size = SLOT_COUNT * sizeof(uint64_t),
    .syscall_argument_registers = {RDI, RSI, RDX, R10, R8, R9},
    .entry_layout = {.sp_depth = WORD, .return_depth = WORD},
    .argument_registers = (const unsigned[]){RDI, RSI, RDX},
    .sample_slots = sample_slots,
    .breakpoint_size = sizeof(long),
    .trampolines = trampolines,
    .context_slots = context_slots,
    .interrupted_sp_offset = (3 + 15) * WORD,
    .read_regset = read_regset,
    .restart_syscall = restart_syscall,
    .syscall_name = x86_64_syscall_name,
    .syscall_number_at_end = syscall_number_at_end,
    .find_sampled_syscall = find_sampled_syscall,
    .trace_frame = trace_frame,
    .trace_return = trace_return,
    .ends_with_thread_start = ends_with_thread_start,
    .ends_with_call = ends_with_call,
    .instruction_size = instruction_size,
    .jump_target = jump_target,
    .stub_slot = stub_slot,
    .data_address = data_address,
};
