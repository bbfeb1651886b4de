/* What differs by processor, as one descriptor each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ARCH_MAX_REGISTERS = 33,
    ARCH_MAX_REGSET_WORDS = 64,
    SYSCALL_ARGUMENT_COUNT = 6,
    NO_SYSCALL = -1,
    NO_LINK_REGISTER = 0,
    LEADING_ARGUMENT_COUNT = 2,
    SYSCALL_REACH = 4, /* of find_syscall, to either side of the pc */
};

/* Results that the kernel uses to restart a call, and that only a tracer sees. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516,
};

#define UNKNOWN_ARGUMENT UINT64_MAX

/* General registers by DWARF number. A sleeping thread or an outer frame has only some. */
typedef struct {
    uint64_t pc;
    uint64_t known; /* one bit per register */
    uint64_t value[ARCH_MAX_REGISTERS];
} Registers;

/* The kernel's NT_PRSTATUS register set, which only a descriptor can interpret. */
typedef struct {
    uint64_t words[ARCH_MAX_REGSET_WORDS];
} Regset;

typedef struct {
    long number; /* NO_SYSCALL outside a system call */
    uint64_t args[SYSCALL_ARGUMENT_COUNT];
} Syscall;

/* Machine code and the address of its first byte. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
} Code;

/* A frame's shape at one instruction. Depths are bytes below the canonical frame address. */
typedef struct {
    int32_t sp_depth;       /* only a lower bound if sp_varies */
    int32_t fp_depth;       /* where the frame pointer points; 0 if it is not set up */
    int32_t saved_fp_depth; /* where the caller's frame pointer is; 0 if still in its register */
    int32_t return_depth;   /* where the return address is; 0 if still in the link register */
    bool sp_varies;         /* alloca, a variable-length array or a realigned stack */
} FrameLayout;

/* The code that a signal handler returns to, which many systems give no unwind information. */
typedef struct {
    const char *code;
    unsigned size;
    unsigned reach;          /* how far into it the stack pointer stays as it was */
    unsigned context_offset; /* from there to the interrupted registers */
} Trampoline;

typedef struct {
    const char *name;
    uint16_t elf_machine;
    unsigned word_size;
    unsigned register_count;
    unsigned sp, fp;
    unsigned link_register;
    uint64_t pointer_mask; /* takes an authentication code off a return address, on most kernels */
    bool signs_pointers;
    uint64_t preserved_registers; /* those that a callee must restore, one bit each */
    unsigned red_zone;            /* bytes below sp that a function may use */
    size_t regset_size;
    unsigned syscall_argument_registers[SYSCALL_ARGUMENT_COUNT];
    FrameLayout entry_layout; /* at a function's first instruction */

    /* 0 if breakpoints are not used. Then the next two, instruction_size and jump_target are NULL.
     */
    unsigned breakpoint_size;
    /* Where a function finds its first arguments; NULL if they follow the return address. */
    const unsigned *argument_registers;
    const unsigned *sample_slots; /* each register's bit in perf's samples, and then pc's */

    const Trampoline *trampolines;  /* up to one with no code */
    const unsigned *context_slots;  /* each register's word in a signal's context, and then pc's */
    unsigned interrupted_sp_offset; /* from the stack_t in a signal frame */

    /* Decodes a stopped thread's registers, and the system call that it is leaving, if any. */
    void (*read_regset)(const Regset *regset, Registers *registers, Syscall *call, long *result);
    /* Makes a stopped thread begin again the system call that it is leaving. */
    void (*restart_syscall)(Regset *regset, const Syscall *call);
    /* Returns a static name, or NULL for a number that this build does not know. */
    const char *(*syscall_name)(long number);
    /* The size of a time_t in that call's arguments. NULL if it is always eight bytes. */
    unsigned (*time_size)(long number);
    /* The call that socketcall(2) stands for, or NO_SYSCALL. NULL if there is no socketcall. */
    long (*socket_syscall)(uint64_t selector);
    /*
     * Where the register set does not tell of a call, this mends what read_regset gave, by the
     * instructions before and at the pc. A call that has returned has lost its first argument.
     * Otherwise NULL.
     */
    void (*find_syscall)(Code around, Registers *registers, Syscall *call, long *result);
    /* With that: the lost argument, if `around` shows a copy of it, or else UNKNOWN_ARGUMENT. */
    uint64_t (*find_first_argument)(Code around, const Registers *registers);
    /* Returns the number of the system call made by the end of `code`, or NO_SYSCALL. */
    long (*syscall_ending)(Code code);
    /* Follows `function` to the instruction that `pc` is in. False if no path leads there. */
    bool (*trace_frame)(Code function, uint64_t pc, FrameLayout *layout);
    /* The same where no start is known, by following `code` from `pc` to a return. May be NULL. */
    bool (*trace_return)(Code code, uint64_t pc, FrameLayout *layout);
    /* Whether `code` ends with the call by which a C library starts a thread. May be NULL. */
    bool (*ends_with_thread_start)(Code code);
    /* Whether `code` ends with a call. `callee` gets its target, or 0 if it is indirect. */
    bool (*ends_with_call)(Code code, uint64_t *callee);
    /* The size of the first instruction of `code`; 0 if it is not valid. */
    unsigned (*instruction_size)(Code code);
    /* Where the first instruction of `code` may jump, other than by a call; 0 if nowhere known. */
    uint64_t (*jump_target)(Code code);
    /* The address of the pointer that `code` first jumps or calls through, or 0. */
    uint64_t (*stub_slot)(Code code, uint64_t offset_table);
} Arch;

extern const Arch arch_x86_64, arch_i386, arch_aarch64;

/* The processor that this build of stackshot runs on. */
const Arch *arch_native(void);

/* Returns the descriptor for an ELF header's e_machine and class, or NULL if there is none. */
const Arch *arch_for_elf(unsigned machine, unsigned elf_class);

/* What is left of `code` after `count` bytes. */
static inline Code code_after(Code code, size_t count)
{
    count = count < code.size ? count : code.size;
    return (Code){code.bytes + count, code.size - count, code.address + count};
}

static inline bool registers_has(const Registers *registers, uint64_t number)
{
    return number < ARCH_MAX_REGISTERS && (registers->known >> number & 1);
}

static inline void registers_set(Registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* Whether both have the same program counter and stack pointer. */
static inline bool registers_same_place(const Arch *arch, const Registers *a, const Registers *b)
{
    return a->pc == b->pc && a->value[arch->sp] == b->value[arch->sp];
}
