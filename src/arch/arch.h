/*
 * An Arch describes one CPU architecture: its registers, its system calls, and how to analyse its
 * machine code. Each supported CPU has one such descriptor.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"

enum {
    ARCH_MAX_REGISTERS = 33,
    ARCH_MAX_REGSET_WORDS = 64,
    SYSCALL_ARGUMENT_COUNT = 6,
    NO_SYSCALL = -1,
    UNKNOWN_SYSCALL = -2, /* the thread is in a system call, but a perf sample does not say which */
    MAX_CALL_SIZE = 8,    /* bytes of code that ends_with_call needs */
    SYSCALL_SEARCH_BYTES = 4, /* bytes on each side of the pc that find_syscall needs */
};

/* The kernel's internal errno values for restarting a system call. Only a tracer sees them. */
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

/* The kernel's NT_PRSTATUS register set. Arch.read_regset decodes it. */
typedef struct {
    uint64_t words[ARCH_MAX_REGSET_WORDS];
} Regset;

typedef struct {
    long number; /* NO_SYSCALL outside a system call */
    uint64_t args[SYSCALL_ARGUMENT_COUNT];
} Syscall;

/*
 * Where the parts of a stack frame are, at one instruction. A depth is a number of bytes below the
 * canonical frame address (CFA).
 */
typedef struct {
    int32_t sp_depth;       /* only a lower bound if sp_varies */
    int32_t fp_depth;       /* where the frame pointer points; 0 if it is not set up */
    int32_t saved_fp_depth; /* where the caller's frame pointer is; 0 if still in its register */
    int32_t return_depth;   /* where the return address is; 0 if still in the link register */
    bool sp_varies;         /* alloca, a variable-length array or a realigned stack */
} FrameLayout;

/*
 * A signal trampoline: the code that a signal handler returns to, which calls sigreturn(2). Many
 * systems give it no unwind information.
 */
typedef struct {
    const char *code;
    unsigned size;
    unsigned max_pc_offset;  /* up to this offset in `code`, sp has not changed */
    unsigned context_offset; /* bytes from that sp to the interrupted registers */
} Trampoline;

typedef struct {
    const char *name;
    uint16_t elf_machine;
    unsigned word_size;
    unsigned register_count;
    unsigned sp, fp;
    unsigned link_register;       /* 0 if a call pushes its return address */
    uint64_t pointer_mask;        /* strips a pointer authentication code, on most kernels */
    bool signs_pointers;          /* return addresses may carry such a code */
    uint64_t preserved_registers; /* the callee-saved registers, one bit each */
    unsigned red_zone;            /* bytes below sp that a function may use */
    size_t regset_size;
    unsigned syscall_argument_registers[SYSCALL_ARGUMENT_COUNT];
    FrameLayout entry_layout; /* at a function's first instruction */

    /*
     * The bp_len of an execution breakpoint, or 0 if stackshot uses none on this CPU. If it is 0,
     * argument_registers, instruction_size and jump_target are NULL.
     */
    unsigned breakpoint_size;
    /* The registers of a function's first three arguments; NULL if arguments are on the stack. */
    const unsigned *argument_registers;
    /* Each register's bit in perf's sample_regs_user; then the pc's. */
    const unsigned *sample_slots;

    const Trampoline *trampolines;  /* ends with an entry whose `code` is NULL */
    const unsigned *context_slots;  /* each register's word in struct sigcontext; then the pc's */
    unsigned interrupted_sp_offset; /* bytes from a signal frame's uc_stack to the saved sp */

    /* Decodes a stopped thread's registers, and the system call that it is leaving, if any. */
    void (*read_regset)(const Regset *regset, Registers *registers, Syscall *call, long *result);
    /* Edits `regset` so that a stopped thread restarts the system call that it is leaving. */
    void (*restart_syscall)(Regset *regset, const Syscall *call);
    /* Returns a system call's static name, or NULL if this build does not know the number. */
    const char *(*syscall_name)(long number);
    /* The size of a time_t in that system call's arguments. NULL if it is always 8 bytes. */
    unsigned (*time_size)(long number);
    /* The call that a socketcall(2) selector means, or NO_SYSCALL. NULL without socketcall. */
    long (*socket_syscall)(uint64_t selector);
    /*
     * For a CPU whose register set does not show the system call; otherwise NULL. Corrects the
     * results of read_regset from `around`, the instructions before and at the pc. If the call has
     * returned, its result has overwritten its first argument, which becomes UNKNOWN_ARGUMENT.
     */
    void (*find_syscall)(Bytes around, Registers *registers, Syscall *call, long *result);
    /*
     * Recovers that overwritten argument, if the code in `around` shows that a register still has a
     * copy; otherwise returns UNKNOWN_ARGUMENT. NULL if find_syscall is.
     */
    uint64_t (*find_first_argument)(Bytes around, const Registers *registers);
    /* If `code` ends by making a system call, returns its number; NO_SYSCALL if it is not known. */
    long (*syscall_number_at_end)(Bytes code);
    /*
     * Whether a perf sample was taken in a system call or just after one. `before_pc` is the code
     * that ends at the pc. Sets `call`, and `result`, which is -ENOSYS if the call is under way.
     */
    bool (*find_sampled_syscall)(Bytes before_pc, const Registers *registers, bool in_kernel,
                                 Syscall *call, long *result);
    /*
     * Finds the frame's layout at `pc` by following the code of `function` from its start. Returns
     * false if no path leads to the instruction that contains `pc`.
     */
    bool (*trace_frame)(Bytes function, uint64_t pc, FrameLayout *layout);
    /*
     * Like trace_frame, for a function whose start is unknown: follows `code` from `pc` to a return
     * instruction. May be NULL.
     */
    bool (*trace_return)(Bytes code, uint64_t pc, FrameLayout *layout);
    /* Whether `code` ends with libc's call of a new thread's start function. May be NULL. */
    bool (*ends_with_thread_start)(Bytes code);
    /* Whether `code` ends with a call. `callee` gets its target, or 0 if it is indirect. */
    bool (*ends_with_call)(Bytes code, uint64_t *callee);
    /* The size of the first instruction of `code`; 0 if it is not valid. */
    unsigned (*instruction_size)(Bytes code);
    /* The target of the first instruction of `code`, if that is a direct jump; otherwise 0. */
    uint64_t (*jump_target)(Bytes code);
    /*
     * Returns the address of the GOT slot that `code` first jumps or calls through, or 0.
     * `got_address` is the base of the GOT, which i386 code keeps in ebx.
     */
    uint64_t (*stub_slot)(Bytes code, uint64_t got_address);
    /*
     * The start of the PLT stub that `code` ends in, where a section does not give the size of its
     * stubs. `code` is all of the section up to the pc. May be NULL.
     */
    uint64_t (*stub_start)(Bytes code);
    /*
     * The address of the global that `code` would refer to, if it begins with the part of an
     * instruction that does so; otherwise 0. It can be wrong, so check the result. May be NULL.
     */
    uint64_t (*data_address)(Bytes code);
} Arch;

extern const Arch arch_x86_64, arch_i386, arch_aarch64;

/* Returns the descriptor of the CPU that this build of stackshot runs on. */
const Arch *arch_native(void);

/* Returns the descriptor for an ELF header's e_machine and class, or NULL if there is none. */
const Arch *arch_for_elf(unsigned machine, unsigned elf_class);

/* Whether the value of the register with this DWARF number is known. */
static inline bool registers_has(const Registers *registers, uint64_t number)
{
    return number < ARCH_MAX_REGISTERS && (registers->known >> number & 1);
}

/* Sets a register, and marks it as known. `number` must be below ARCH_MAX_REGISTERS. */
static inline void registers_set(Registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* The call numbered `number`, with the arguments that `registers` hold. */
Syscall arch_syscall_in_registers(const Arch *arch, const Registers *registers, long number);
/* The number of the system call with that name, or NO_SYSCALL. */
long arch_syscall_number(const Arch *arch, const char *name);

/* Whether both have the same program counter and stack pointer. */
static inline bool registers_same_place(const Arch *arch, const Registers *a, const Registers *b)
{
    return a->pc == b->pc && a->value[arch->sp] == b->value[arch->sp];
}
