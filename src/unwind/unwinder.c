#include "unwind/unwinder.h"

#include "perf/one_shot.h"
#include "runtimes/jvm/threads.h"
#include "unwind/arguments.h"
#include "unwind/merge.h"

struct Unwinder {
    Profile *profile;
    ModuleSet *modules;
    GPtrArray *managed_code;
    RuleCache *rules;
    ArgumentReader *arguments;
    GArray *frames, *states; /* RawFrame and FrameState, reused for each stack */
    RegisterSource register_source;
    GHashTable *interpreted; /* see RuntimeHost */
    bool wants_arguments;
};

Unwinder *unwinder_new(Profile *profile, const SymbolOptions *options)
{
    Unwinder *unwinder = g_new(Unwinder, 1);
    *unwinder = (Unwinder){
        .profile = profile,
        .wants_arguments = options->with_arguments,
        .modules = module_set_new(options),
        .managed_code = managed_code_list_new(),
        .interpreted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .rules = rule_cache_new(),
        .arguments = argument_reader_new(),
        .frames = g_array_new(false, false, sizeof(RawFrame)),
        .states = g_array_new(false, false, sizeof(FrameState)),
    };
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    g_array_unref(unwinder->frames);
    g_array_unref(unwinder->states);
    argument_reader_free(unwinder->arguments);
    rule_cache_free(unwinder->rules);
    g_hash_table_unref(unwinder->interpreted);
    g_ptr_array_unref(unwinder->managed_code);
    module_set_free(unwinder->modules);
    g_free(unwinder);
}

static void process_code_free(void *data)
{
    ProcessCode *code = data;
    runtimes_free(code->runtimes);
    address_space_free(code->space);
    g_free(code);
}

const ProcessCode *unwinder_code_of(Unwinder *unwinder, Process *process)
{
    if (!process->user_data) {
        ProcessCode *code = g_new(ProcessCode, 1);
        code->space = address_space_new(unwinder->modules, process);
        code->runtimes =
            runtimes_new(unwinder->profile, process, code->space, unwinder->managed_code,
                         unwinder->interpreted, unwinder->wants_arguments);
        process->user_data = code;
        process->free_user_data = process_code_free;
    }
    return process->user_data;
}

void unwinder_set_register_source(Unwinder *unwinder, RegisterSource source)
{
    unwinder->register_source = source;
}

static UnwindInput input_for(Unwinder *unwinder, Process *process, const Registers *registers,
                             const StackCopy *stack)
{
    const ProcessCode *code = unwinder_code_of(unwinder, process);
    return (UnwindInput){
        .arch = process->arch,
        .pointer_mask = process->pointer_mask,
        .space = code->space,
        .runtimes = code->runtimes,
        .go = go_of(code->runtimes),
        .jvm = jvm_of(code->runtimes),
        .v8 = v8_of(code->runtimes),
        .registers = registers,
        .stack = stack,
    };
}

/* Room for the copies of all of a thread's stacks, linked so that they read as one. */
typedef struct {
    StackCopy parts[4];
} LinkedStacks;

/* The thread's own copy comes first, since only that is sure to be of the sampled moment. */
static UnwindInput input_for_task(Unwinder *unwinder, Task *task, LinkedStacks *linked)
{
    runtimes_update(unwinder_code_of(unwinder, task->process)->runtimes);
    UnwindInput input = input_for(unwinder, task->process, &task->registers, &task->stack);
    const JavaThread *java = input.jvm ? jvm_thread_of(input.jvm, task) : NULL;
    input.may_run_java = java != NULL;
    if (java && java->is_current && task->status != TASK_SAMPLED)
        input.java_anchor = java->anchor;
    if (input.go && task->process->dump && task->managed.state == MANAGED_UNREAD)
        managed_frames_read(task, READ_STILL);
    input.go_thread = go_thread_of(input.go, task);
    if (!input.go_thread)
        return input;
    const GoThreadRead *read = &input.go_thread->now;
    *linked = (LinkedStacks){
        {task->stack, task->stack.interrupted ? *task->stack.interrupted : (StackCopy){0},
         input.go_thread->is_proved || input.go_thread->is_growing ? read->stack : (StackCopy){0},
         read->system_stack}};
    for (size_t i = 0; i < G_N_ELEMENTS(linked->parts); i++)
        linked->parts[i].interrupted =
            i + 1 < G_N_ELEMENTS(linked->parts) ? &linked->parts[i + 1] : NULL;
    input.stack = linked->parts;
    return input;
}

static void get_all_registers(const Unwinder *unwinder, Task *task)
{
    const Arch *arch = task->process->arch;
    if (unwinder->register_source.fetch &&
        (task->registers.known & arch->preserved_registers) != arch->preserved_registers)
        unwinder->register_source.fetch(unwinder->register_source.data, task);
}

/* A step without CFI that fails for want of memory reports that as missing unwind information. */
static bool runs_off_sample(const Task *task, StackEnd end)
{
    return end == STACK_OUTSIDE_COPY ||
           (end == STACK_NO_UNWIND_INFO &&
            stack_copy_is_partial(&task->stack, task->process, task->tid));
}

/* Returns a new array of the frames (RuntimeFrame) that were unwound last. */
static GArray *runtime_frames(const Unwinder *unwinder)
{
    GArray *frames = g_array_sized_new(false, false, sizeof(RuntimeFrame), unwinder->frames->len);
    for (unsigned i = 0; i < unwinder->frames->len; i++) {
        const RawFrame *raw = &g_array_index(unwinder->frames, RawFrame, i);
        RuntimeFrame frame = {raw->module, raw->module_address, raw->code, raw->sp,
                              i < unwinder->states->len
                                  ? &g_array_index(unwinder->states, FrameState, i).registers
                                  : NULL};
        g_array_append_val(frames, frame);
    }
    return frames;
}

static StackEnd add_managed_frames(Unwinder *unwinder, Task *task, StackEnd end, GArray *arguments)
{
    Runtimes *runtimes = unwinder_code_of(unwinder, task->process)->runtimes;
    runtimes_update(runtimes);
    if (!task->process->managed_reader.read)
        return end;
    g_autoptr(GArray) native = runtime_frames(unwinder);
    return merge_managed_frames(unwinder->frames,
                                runtimes_managed_stack(runtimes, task, native, end), arguments);
}

/* glibc's unwind table ends before the call, since the new thread has no caller. */
static bool is_being_born(const Unwinder *unwinder, const Task *task)
{
    const char *call = task->process->arch->syscall_name(task->call.number);
    return unwinder->frames->len == 1 && task->status == TASK_SAMPLED && task->call_result == 0 &&
           call && g_str_has_prefix(call, "clone");
}

static StackEnd unwind_native(Unwinder *unwinder, Task *task)
{
    LinkedStacks linked;
    UnwindInput input = input_for_task(unwinder, task, &linked);
    g_array_set_size(unwinder->states, 0);
    input.states = task->process->managed_reader.read ? unwinder->states : NULL;
    StackEnd end = unwind_stack(unwinder->rules, &input, unwinder->frames);
    if (end == STACK_NO_UNWIND_INFO && is_being_born(unwinder, task))
        return STACK_COMPLETE;
    if (end == STACK_NEEDS_REGISTER) {
        get_all_registers(unwinder, task);
        input = input_for_task(unwinder, task, &linked);
        input.states = task->process->managed_reader.read ? unwinder->states : NULL;
        input.may_scan = true;
        end = unwind_stack(unwinder->rules, &input, unwinder->frames);
    }
    if (task->status == TASK_SAMPLED && end != STACK_COMPLETE && runs_off_sample(task, end)) {
        task->needs_whole_stack = true;
        return task->stack.size == ONE_SHOT_STACK_SIZE ? STACK_BEYOND_SAMPLE : STACK_OUTSIDE_COPY;
    }
    const MemoryDump *dump = task->process->dump;
    return end == STACK_OUTSIDE_COPY && dump && dump->missing_size ? STACK_NOT_IN_CORE : end;
}

StackEnd unwinder_unwind_late(Unwinder *unwinder, Task *task, const Registers *registers,
                              const StackCopy *stack, const GArray **frames)
{
    Runtimes *runtimes = unwinder_code_of(unwinder, task->process)->runtimes;
    runtimes_update(runtimes);
    bool is_interpreted = task->process->managed_reader.read != NULL;
    UnwindInput input = input_for(unwinder, task->process, registers, stack);
    input.states = is_interpreted ? unwinder->states : NULL;
    *frames = unwinder->frames;
    StackEnd end = unwind_stack(unwinder->rules, &input, unwinder->frames);
    if (!is_interpreted)
        return end;
    g_autoptr(GArray) native = runtime_frames(unwinder);

    return merge_managed_frames(unwinder->frames,
                                runtimes_recall_stack(runtimes, task, stack, native, end), NULL);
}

StackEnd unwinder_unwind(Unwinder *unwinder, Task *task, const GArray **frames)
{
    *frames = unwinder->frames;
    if (task->unreadable != STACK_COMPLETE) {
        g_array_set_size(unwinder->frames, 0);
        return task->unreadable;
    }
    return add_managed_frames(unwinder, task, unwind_native(unwinder, task), NULL);
}

/* Optimized code keeps arguments in registers that /proc does not show. */
GBytes *unwinder_read_arguments(Unwinder *unwinder, Task *task, int64_t deadline)
{
    if (task->unreadable != STACK_COMPLETE)
        return NULL;
    get_all_registers(unwinder, task);
    LinkedStacks linked;
    UnwindInput input = input_for_task(unwinder, task, &linked);
    input.states = unwinder->states;
    StackEnd end = unwind_stack(unwinder->rules, &input, unwinder->frames);
    g_autoptr(GArray) arguments = arguments_read(unwinder->arguments, unwinder->profile, task,
                                                 &input, unwinder->frames, deadline);
    add_managed_frames(unwinder, task, end, arguments);
    return profile_arguments(unwinder->profile, arguments);
}

RuntimeThreadState unwinder_inspect(Unwinder *unwinder, Task *task)
{
    Runtimes *runtimes = unwinder_code_of(unwinder, task->process)->runtimes;
    if (!runtimes_can_inspect(runtimes))
        return (RuntimeThreadState){0};
    g_autoptr(GArray) frames = runtime_frames(unwinder);
    return runtimes_inspect(runtimes, task, frames);
}

ModuleSet *unwinder_modules(const Unwinder *unwinder)
{
    return unwinder->modules;
}
