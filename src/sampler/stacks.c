#include "sampler/stacks.h"

#include "target/capture.h"
#include "unwind/arguments.h"

struct Stacks {
    Profile *profile;
    ModuleSet *modules;
    GPtrArray *managed_code;
    RuleCache *rules;
    ArgumentReader *arguments;
    GArray *frames, *states; /* RawFrame and FrameState, reused for each stack */
    Tracer *tracer;
    int64_t *pause_ns;
};

Stacks *stacks_new(Profile *profile, const SymbolOptions *options)
{
    Stacks *stacks = g_new(Stacks, 1);
    *stacks = (Stacks){
        .profile = profile,
        .modules = module_set_new(options),
        .managed_code = managed_code_list_new(),
        .rules = rule_cache_new(),
        .arguments = argument_reader_new(),
        .frames = g_array_new(false, false, sizeof(RawFrame)),
        .states = g_array_new(false, false, sizeof(FrameState)),
    };
    return stacks;
}

void stacks_free(Stacks *stacks)
{
    g_array_unref(stacks->frames);
    g_array_unref(stacks->states);
    argument_reader_free(stacks->arguments);
    rule_cache_free(stacks->rules);
    g_ptr_array_unref(stacks->managed_code);
    module_set_free(stacks->modules);
    g_free(stacks);
}

static void process_code_free(void *data)
{
    ProcessCode *code = data;
    runtimes_free(code->runtimes);
    address_space_free(code->space);
    g_free(code);
}

const ProcessCode *stacks_code_of(Stacks *stacks, Process *process)
{
    if (!process->user_data) {
        ProcessCode *code = g_new(ProcessCode, 1);
        code->space = address_space_new(stacks->modules, process);
        code->runtimes = runtimes_new(stacks->profile, process, code->space, stacks->managed_code);
        process->user_data = code;
        process->free_user_data = process_code_free;
    }
    return process->user_data;
}

void stacks_set_tracer(Stacks *stacks, Tracer *tracer, int64_t *pause_ns)
{
    stacks->tracer = tracer;
    stacks->pause_ns = pause_ns;
}

static UnwindInput input_for(Stacks *stacks, Process *process, const Registers *registers,
                             const StackCopy *stack)
{
    return (UnwindInput){
        .arch = process->arch,
        .pointer_mask = process->pointer_mask,
        .space = stacks_code_of(stacks, process)->space,
        .runtimes = stacks_code_of(stacks, process)->runtimes,
        .registers = registers,
        .stack = stack,
    };
}

StackEnd stacks_unwind_copy(Stacks *stacks, Process *process, const Registers *registers,
                            const StackCopy *stack, const GArray **frames)
{
    *frames = stacks->frames;
    UnwindInput input = input_for(stacks, process, registers, stack);
    return unwind_stack(stacks->rules, &input, stacks->frames);
}

static void get_all_registers(const Stacks *stacks, Task *task)
{
    const Arch *arch = task->process->arch;
    if (stacks->tracer &&
        (task->registers.known & arch->preserved_registers) != arch->preserved_registers)
        capture_all_registers(stacks->tracer, task, stacks->pause_ns);
}

StackEnd stacks_unwind(Stacks *stacks, Task *task, const GArray **frames)
{
    *frames = stacks->frames;
    if (task->unreadable != STACK_COMPLETE) {
        g_array_set_size(stacks->frames, 0);
        return task->unreadable;
    }
    UnwindInput input = input_for(stacks, task->process, &task->registers, &task->stack);
    StackEnd end = unwind_stack(stacks->rules, &input, stacks->frames);
    if (end == STACK_NEEDS_REGISTER) {
        get_all_registers(stacks, task);
        input.may_scan = true;
        end = unwind_stack(stacks->rules, &input, stacks->frames);
    }
    const CoreFile *core = task->process->core;
    return end == STACK_OUTSIDE_COPY && core && core->missing_size ? STACK_NOT_IN_CORE : end;
}

/* Optimized code keeps arguments in registers that /proc does not show. */
GBytes *stacks_read_arguments(Stacks *stacks, Task *task, int64_t deadline)
{
    if (task->unreadable != STACK_COMPLETE)
        return NULL;
    get_all_registers(stacks, task);
    UnwindInput input = input_for(stacks, task->process, &task->registers, &task->stack);
    input.states = stacks->states;
    unwind_stack(stacks->rules, &input, stacks->frames);
    g_autoptr(GArray) arguments =
        arguments_read(stacks->arguments, stacks->profile, task, &input, stacks->frames, deadline);
    return profile_arguments(stacks->profile, arguments);
}

Insight stacks_inspect(Stacks *stacks, Task *task)
{
    Runtimes *runtimes = stacks_code_of(stacks, task->process)->runtimes;
    if (!runtimes_can_inspect(runtimes))
        return (Insight){0};
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RuntimeFrame));
    for (unsigned i = 0; i < stacks->frames->len; i++) {
        const RawFrame *raw = &g_array_index(stacks->frames, RawFrame, i);
        g_array_append_vals(frames, &(RuntimeFrame){raw->module, raw->module_address, raw->code},
                            1);
    }
    return runtimes_inspect(runtimes, task, frames);
}
