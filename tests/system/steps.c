/* The stack at every instruction, against the calls and returns that single-stepping sees. */
#include <elf.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/suites.h"
#include "unwind/unwind.h"

enum {
    MAX_INSTRUCTION = 15,
};

typedef struct {
    uint64_t pc, sp; /* the return address, and the stack pointer after the return */
} Return;

typedef struct {
    Process *process;
    AddressSpace *space;
    RuleCache *rules;
    Registers registers;
    GArray *returns; /* Return, outermost first */
    unsigned steps;
} Stepping;

static void read_registers(Stepping *stepping)
{
    Regset regset;
    Syscall call;
    long result;
    ck_assert(ptrace(PTRACE_GETREGSET, stepping->process->pid, NT_PRSTATUS,
                     &(struct iovec){&regset, sizeof regset}) == 0);
    stepping->process->arch->read_regset(&regset, &stepping->registers, &call, &result);
}

/* With a link register a call leaves sp unchanged, so a return is recognized by its target. */
static void track_linked_calls(Stepping *stepping, const Registers *before, bool entered_handler)
{
    const Arch *arch = stepping->process->arch;
    const Registers *now = &stepping->registers;
    uint64_t link = now->value[arch->link_register];
    GArray *returns = stepping->returns;
    if (entered_handler)
        g_array_append_vals(returns, &(Return){before->pc, before->value[arch->sp]}, 1);
    if (entered_handler || (link == before->pc + sizeof(uint32_t) && now->pc != link)) {
        g_array_append_vals(returns, &(Return){link, now->value[arch->sp]}, 1);
    } else if (returns->len > 0) {
        Return last = g_array_index(returns, Return, returns->len - 1);
        g_array_set_size(returns,
                         returns->len - (now->pc == last.pc && now->value[arch->sp] == last.sp));
    }
}

static void track_pushed_calls(Stepping *stepping, const Registers *before, bool entered_handler)
{
    const Arch *arch = stepping->process->arch;
    uint64_t sp = stepping->registers.value[arch->sp], top = 0;
    GArray *returns = stepping->returns;
    while (returns->len > 0 && sp >= g_array_index(returns, Return, returns->len - 1).sp)
        g_array_set_size(returns, returns->len - 1);
    process_read_memory(stepping->process, stepping->process->pid, sp, &top, arch->word_size);
    if (entered_handler)
        g_array_append_vals(returns, &(Return){before->pc, before->value[arch->sp]}, 1);
    bool called = sp + arch->word_size == before->value[arch->sp] &&
                  top - before->pc - 1 < MAX_INSTRUCTION && top != stepping->registers.pc;
    if (called || entered_handler)
        g_array_append_vals(returns, &(Return){top, sp + arch->word_size}, 1);
}

static void check_stack(Stepping *stepping)
{
    const Process *process = stepping->process;
    StackCopy stack = {0};
    stack_copy_take(&stack, process, process->pid, stepping->registers.value[process->arch->sp]);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RawFrame));
    UnwindInput input = {.arch = process->arch,
                         .pointer_mask = process->pointer_mask,
                         .space = stepping->space,
                         .registers = &stepping->registers,
                         .stack = &stack,
                         .may_scan = true};
    StackEnd end = unwind_stack(stepping->rules, &input, frames);
    stack_copy_clear(&stack);
    const GArray *returns = stepping->returns;
    bool is_right = end == STACK_COMPLETE && frames->len > returns->len;
    for (unsigned i = 1; is_right && i <= returns->len; i++)
        is_right = g_array_index(frames, RawFrame, i).pc ==
                   g_array_index(returns, Return, returns->len - i).pc;
    const RawFrame *innermost = &g_array_index(frames, RawFrame, 0);
    if (!is_right)
        ck_abort_msg("a wrong stack at %s+0x%" PRIx64, module_path(innermost->module),
                     innermost->module_address);
    stepping->steps++;
}

static pid_t start_stopped(const char *name)
{
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        /* On AArch64, glibc's tables for lazy binding leave out two words that its stub pushed. */
        if (ON_AARCH64)
            g_setenv("LD_BIND_NOW", "1", true);
        execlp(name, name, NULL);
        _exit(1);
    }
    int status;
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP)
        ptrace(PTRACE_CONT, pid, NULL, NULL);
    ck_assert(WIFSTOPPED(status));
    return pid;
}

static void step_to_second_stop(Stepping *stepping)
{
    pid_t pid = stepping->process->pid;
    read_registers(stepping);
    for (long signal = 0; signal != SIGSTOP;) {
        Registers before = stepping->registers;
        int status;
        ck_assert(ptrace(PTRACE_SINGLESTEP, pid, NULL, signal) == 0 &&
                  waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
        read_registers(stepping);
        if (stepping->process->arch->link_register)
            track_linked_calls(stepping, &before, signal != 0);
        else
            track_pushed_calls(stepping, &before, signal != 0);
        check_stack(stepping);
        signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
    }
}

static const char *const builds[] = {
    "steps",      "steps-gcc-O0", "steps-clang-O0", "steps-clang-O2",
    "steps-lld",  "steps-mold",   "steps-static",   "steps-no-tables",
    "steps-musl", "steps-i386",   "steps-guarded",
};

TEST_EACH(the_stack_is_right_at_every_instruction, G_N_ELEMENTS(builds))
{
    SKIP_UNLESS_BUILT(builds[_i]);
    pid_t pid = start_stopped(builds[_i]);
    ModuleSet *modules = module_set_new(&(SymbolOptions){0});
    Stepping stepping = {.process = process_new(pid, NULL),
                         .rules = rule_cache_new(),
                         .returns = g_array_new(false, false, sizeof(Return))};
    ck_assert_ptr_nonnull(stepping.process);
    stepping.space = address_space_new(modules, stepping.process);
    step_to_second_stop(&stepping);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    ck_assert_uint_gt(stepping.steps, 500);
    address_space_free(stepping.space);
    process_free(stepping.process);
    rule_cache_free(stepping.rules);
    module_set_free(modules);
    g_array_unref(stepping.returns);
}
