#include "sampler/snapshot_builder.h"

#include "base/clock.h"

#include "capture/task_capture.h"
#include "process/syscalls.h"
#include "process/task_kernel.h"
#include "profile/evidence.h"
#include "sampler/coroutine_sampler.h"
#include "sampler/prune.h"
#include "sampler/symbolize.h"
#include "sampler/symbolize_thread.h"
#include "sampler/task_record.h"
#include "sampler/vitals.h"

enum {
    MAX_SKIP_NOTES = 3,
    MIN_SAMPLES_TO_PRUNE = 64,
};

/* A string argument that is read later than this after the capture may well have changed. */
#define MAX_STRING_DELAY_NS (20 * NS_PER_MS)

struct SnapshotBuilder {
    Profile *profile;
    Target *target;
    const SymbolOptions *options;
    Unwinder *unwinder;
    Locations *locations;
    Waits *waits;
    CommandReader *commands;
    CoroutineSampler *coroutines;
    Recorder *recorder; /* NULL, like `symbolizer`, unless there is a sink */
    SymbolizeThread *symbolizer;
    int64_t string_deadline;
    KernelStacks *kernel_stacks;
    int64_t cpu_period_ns;
    VitalsReader *vitals; /* NULL until the clock starts, and for a core */
    int64_t start;
    unsigned prune_at; /* the number of distinct samples at which waits are next pruned */
};

static void request_name(void *symbolizer, const RawFrame *raw, const Location *location)
{
    symbolize_thread_request(symbolizer, raw, location);
}

SnapshotBuilder *snapshot_builder_new(Profile *profile, Target *target,
                                      const SymbolOptions *options, const RecordingSink *sink)
{
    SnapshotBuilder *builder = g_new(SnapshotBuilder, 1);
    *builder = (SnapshotBuilder){
        .profile = profile,
        .target = target,
        .options = options,
        .unwinder = unwinder_new(profile, options),
        .recorder = sink ? recorder_new(profile, *sink) : NULL,
        .symbolizer = sink ? symbolize_thread_new(options) : NULL,
        .waits = waits_new(profile, target),
        .commands = command_reader_new(profile, target, options),
        .kernel_stacks = kernel_stacks_new(profile, !options->without_kernel),
    };
    builder->locations =
        locations_new(profile, (LocationListener){sink ? request_name : NULL, builder->symbolizer});
    builder->coroutines = coroutine_sampler_new(profile, target, builder->unwinder,
                                                builder->locations, builder->waits);
    return builder;
}

void snapshot_builder_free(SnapshotBuilder *builder)
{
    g_clear_pointer(&builder->recorder, recorder_free);
    g_clear_pointer(&builder->symbolizer, symbolize_thread_free);
    g_clear_pointer(&builder->vitals, vitals_reader_free);
    coroutine_sampler_free(builder->coroutines);
    command_reader_free(builder->commands);
    waits_free(builder->waits);
    kernel_stacks_free(builder->kernel_stacks);
    locations_free(builder->locations);
    unwinder_free(builder->unwinder);
    g_free(builder);
}

void snapshot_builder_read_coroutines(SnapshotBuilder *builder)
{
    coroutine_sampler_read(builder->coroutines, 0, true);
}

void snapshot_builder_start_clock(SnapshotBuilder *builder, int64_t start, int64_t cpu_period_ns)
{
    builder->start = start;
    builder->cpu_period_ns = cpu_period_ns;
    command_reader_update(builder->commands);
    builder->vitals = vitals_reader_new(builder->profile, builder->target, builder->commands);
    vitals_reader_update(builder->vitals, 0, false);
}

Unwinder *snapshot_builder_unwinder(const SnapshotBuilder *builder)
{
    return builder->unwinder;
}

void snapshot_builder_prepare(SnapshotBuilder *builder, Process *process)
{
    runtimes_update(unwinder_code_of(builder->unwinder, process)->runtimes);
}

Locations *snapshot_builder_locations(const SnapshotBuilder *builder)
{
    return builder->locations;
}

/*
 * On AArch64 only the instructions at the pc show that a thread is in a system call. A core leaves
 * them out, so they are read from the mapped file.
 */
static void find_dumped_call(SnapshotBuilder *builder, Task *task)
{
    const Process *process = task->process;
    const Arch *arch = process->arch;
    if (!process->dump || !arch->find_syscall)
        return;
    Registers registers = task->registers;
    Syscall call = task->call;
    Bytes code = address_space_constants(unwinder_code_of(builder->unwinder, task->process)->space,
                                         registers.pc - SYSCALL_SEARCH_BYTES);
    long result;
    arch->find_syscall(code, &registers, &call, &result);
    /*
     * qemu dumps a sleeping thread with its pc after the call, as if the call had returned. But
     * futex never returns an address, so an address in that register is still the first argument.
     */
    if (call.args[0] == UNKNOWN_ARGUMENT && syscall_is(arch, &call, "futex") &&
        range_index_find(process->dump->segments, task->call.args[0]))
        call.args[0] = task->call.args[0];
    bool got_signal = process->dump->by_signal && task == process->tasks->pdata[0];
    if (call.number != NO_SYSCALL)
        task_record_dump(task, got_signal ? THREAD_RUNNING : THREAD_SLEEPING, &call, &registers);
}

/* NULL outside a system call. The caller frees it. */
static char *name_syscall(const Task *task)
{
    long number = task->call.number;
    const char *name = number == UNKNOWN_SYSCALL ? UNKNOWN_SYSCALL_NAME
                                                 : task->process->arch->syscall_name(number);
    return name || number == NO_SYSCALL ? g_strdup(name) : g_strdup_printf("syscall_%ld", number);
}

static int64_t latest_time(const SnapshotBuilder *builder)
{
    return profile_snapshot(builder->profile, builder->profile->snapshots->len - 1)->time_ns;
}

/* All of a sample but its wait and its arguments. It fills in `waiter` for finding the wait. */
static Sample unwind_task(SnapshotBuilder *builder, Task *task, TaskRecord *record, Waiter *waiter)
{
    if (task->status == TASK_SAMPLED)
        sampled_call_complete(&record->last_call, task, builder->kernel_stacks);
    task_read_kernel_stack(task); /* before unwinding, which may wake the thread */
    const Stack *kernel_stack = kernel_stacks_intern(builder->kernel_stacks, task);
    g_autofree char *syscall = name_syscall(task);
    const GArray *frames;
    Sample sample = {
        .thread_name = task->name,
        .program = process_name(task->process),
        .command = command_reader_current(builder->commands, task->process),
        .state = task->state,
        .syscall = profile_string(builder->profile, syscall),
        .kernel_stack = kernel_stack,
        .is_empty_poll = task->is_empty_poll,
        .stack_end = unwinder_unwind(builder->unwinder, task, &frames),
    };
    sample.stack = locations_intern_shared_stack(
        builder->locations, frames, task->user_data ? record->thread : NULL, latest_time(builder));
    const ProcessCode *code = unwinder_code_of(builder->unwinder, task->process);
    *waiter = (Waiter){task,         code->space,    frames,
                       sample.stack, code->runtimes, unwinder_inspect(builder->unwinder, task)};
    sample.collection = waiter->runtime_state.collection;
    sample.is_in_same_turn = waiter->runtime_state.is_in_same_turn;
    if (waiter->runtime_state.thread_name)
        sample.thread_name = waiter->runtime_state.thread_name;
    return sample;
}

static void sample_task(SnapshotBuilder *builder, Task *task, TaskRecord *record)
{
    find_dumped_call(builder, task);
    Waiter waiter;
    Sample sample = unwind_task(builder, task, record, &waiter);
    sample.is_queued = task->state == THREAD_RUNNING && task->is_queued;
    sample.is_superseded =
        task->state == THREAD_RUNNING && cpu_timer_is_on(&record->history.cpu_timer);
    sample.is_waking = (sample.is_queued || sample.is_superseded) &&
                       task_history_has_probably_slept(&record->history, task);
    record->wait_state = waits_identify(builder->waits, &waiter);
    if (record->wait_state.wait)
        record->last_wait = (LastWait){task, record->wait_state.wait, task->call};
    sample.wait = record->wait_state.wait;
    if (builder->options->with_arguments)
        sample.arguments =
            unwinder_read_arguments(builder->unwinder, task, builder->string_deadline);
    record->has_runtime_name = waiter.runtime_state.thread_name != NULL;
    task->fresh = false;
    if (!builder->options->with_arguments)
        task_consume(task);
    record->sample = profile_sample(builder->profile, sample);
}

static void update_wait(SnapshotBuilder *builder, Task *task, TaskRecord *record)
{
    waits_update(builder->waits, task, &record->wait_state);
    Sample sample = *record->sample;
    sample.wait = record->wait_state.wait;
    sample.command = command_reader_current(builder->commands, task->process);
    if (task->was_renamed && !record->has_runtime_name)
        sample.thread_name = profile_string(builder->profile, task->name);
    task->was_renamed = false;
    /* Other threads can change the strings that a sleeping thread's arguments point to. */
    if (builder->options->with_arguments)
        sample.arguments =
            unwinder_read_arguments(builder->unwinder, task, builder->string_deadline);
    if (sample.wait != record->sample->wait || sample.command != record->sample->command ||
        sample.arguments != record->sample->arguments ||
        sample.thread_name != record->sample->thread_name)
        record->sample = profile_sample(builder->profile, sample);
}

/* The sample goes into a Task of its own, since the real one holds what the snapshot found. */
static void add_cpu_sample(SnapshotBuilder *builder, Task *task, int64_t time_ns)
{
    TaskRecord *record = task->user_data;
    /* Such a sample is collected too late to read an interpreter's frames with it. */
    if (task->managed.state == MANAGED_READ || task->managed.state == MANAGED_TORN)
        cpu_timer_close(&record->history.cpu_timer);
    OneShotSample taken;
    int64_t weight =
        cpu_timer_update(&record->history.cpu_timer, builder->cpu_period_ns, task, &taken);
    if (!weight)
        return;
    Task *copy = task_new(task->process, task->tid);
    g_strlcpy(copy->name, task->name, sizeof copy->name);
    task_record_sample(copy, taken);
    Sample sample = unwind_task(builder, copy, record, &(Waiter){0});
    CpuSample added = {time_ns, weight, profile_sample(builder->profile, sample)};
    g_array_append_val(record->thread->cpu_samples, added);
    /* Only a snapshot's stop can read so deep a stack. */
    if (sample.stack_end == STACK_BEYOND_SAMPLE)
        cpu_timer_close(&record->history.cpu_timer);
    task_free(copy);
}

/* What the thread's perf events have taken since the last snapshot. */
static void collect_events(SnapshotBuilder *builder, Task *task, TaskRecord *record)
{
    add_cpu_sample(builder, task, latest_time(builder));
    uint64_t address = task_history_take_fault(&record->history, task);
    if (address)
        vitals_reader_add_fault(builder->vitals, task->process, address);
}

static void add_task(SnapshotBuilder *builder, Task *task)
{
    TaskRecord *record = task_record_of(task);
    if (!task->fresh && !record->sample) /* created too late for this capture */
        return;
    if (!record->thread)
        record->thread = profile_add_thread(builder->profile, task->process->pid, task->tid);
    if (builder->vitals)
        task_history_update(&record->history, task, builder->profile, record->thread,
                            builder->start);
    if (task->fresh)
        sample_task(builder, task, record);
    else
        update_wait(builder, task, record);
    task_record_add_sample(record, builder->profile->snapshots->len - 1);
    if (builder->vitals && task->has_run)
        collect_events(builder, task, record);
    if (task->has_run)
        record->thread->last_ran_in = builder->profile->snapshots->len - 1;
    if (builder->recorder)
        recorder_add_sample(builder->recorder, record->thread, record->sample, task->has_run);
    task->has_run = false;
}

static void name_profile(Profile *profile, const Target *target)
{
    const char *name = process_name(target->processes->pdata[0]);
    profile->pid = target->pid;
    if (target_has_first(target) && name[0] && g_strcmp0(name, profile->program) != 0)
        profile->program = profile_string(profile, name);
}

static void for_each_task(SnapshotBuilder *builder, void (*function)(SnapshotBuilder *, Task *))
{
    const GPtrArray *processes = builder->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        const Process *process = processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++)
            if (task_is_alive(process->tasks->pdata[t]))
                function(builder, process->tasks->pdata[t]);
    }
}

void snapshot_builder_stop_clock(SnapshotBuilder *builder)
{
    const GPtrArray *processes = builder->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        const Process *process = processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++) {
            const Task *task = process->tasks->pdata[t];
            TaskRecord *record = task->user_data;
            if (!record)
                continue;
            task_record_catch_up(record);
            record->thread = NULL;
        }
    }
    if (builder->vitals)
        vitals_reader_update(builder->vitals, builder->profile->duration_ns, true);
    if (!builder->profile->target_ended && builder->profile->unit == UNIT_NANOSECONDS)
        coroutine_sampler_catch_up(builder->coroutines, builder->profile->duration_ns);
}

static void add_evidence(Evidence *evidence, GArray *last_waits, Task *task)
{
    TaskRecord *record = task->user_data;
    if (!record || !task_is_alive(task))
        return;
    record->last_wait.task = task;
    g_array_append_val(last_waits, record->last_wait);
    if (record->history.wakeups > 0)
        g_array_append_vals(evidence->wakeups, &(Wakeups){task->tid, record->history.wakeups}, 1);
}

void snapshot_builder_read_evidence(SnapshotBuilder *builder)
{
    g_autoptr(GArray) last_waits = g_array_new(false, false, sizeof(LastWait));
    const GPtrArray *processes = builder->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        const Process *process = processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++)
            add_evidence(profile_evidence(builder->profile), last_waits, process->tasks->pdata[t]);
    }
    waits_read_evidence(builder->waits, last_waits);
}

static void preload_task(SnapshotBuilder *builder, Task *task)
{
    if (task->fresh)
        unwinder_read_arguments(builder->unwinder, task, 0);
}

void snapshot_builder_preload(SnapshotBuilder *builder)
{
    for_each_task(builder, preload_task);
}

void snapshot_builder_add_snapshot(SnapshotBuilder *builder, Snapshot snapshot)
{
    Profile *profile = builder->profile;
    command_reader_update(builder->commands);
    profile_add_snapshot(profile, snapshot);
    name_profile(profile, builder->target);
    builder->string_deadline = clock_now() + MAX_STRING_DELAY_NS;
    for_each_task(builder, add_task);
    coroutine_sampler_read(builder->coroutines, snapshot.time_ns,
                           profile->unit != UNIT_NANOSECONDS);
    if (builder->vitals)
        vitals_reader_update(builder->vitals, snapshot.time_ns, false);

    const GPtrArray *processes = builder->target->processes;
    for (unsigned i = 0; i < processes->len; i++)
        runtimes_count_collections(
            unwinder_code_of(builder->unwinder, processes->pdata[i])->runtimes);
    if (builder->recorder)
        recorder_add_snapshot(builder->recorder,
                              profile_snapshot(profile, profile->snapshots->len - 1));
}

bool snapshot_builder_flush(SnapshotBuilder *builder)
{
    if (!builder->recorder)
        return true;
    symbolize_thread_request_locks(builder->symbolizer, waits_variables(builder->waits));
    symbolize_thread_deliver(builder->symbolizer, builder->recorder);
    kernel_stacks_name(builder->kernel_stacks, builder->recorder, false);
    return recorder_flush(builder->recorder);
}

void snapshot_builder_drop_ended(SnapshotBuilder *builder)
{
    Profile *profile = builder->profile;
    if (!builder->recorder)
        return;
    recorder_drop_ended(builder->recorder, profile);
    if (profile_count_distinct_samples(profile) < builder->prune_at)
        return;
    waits_empty_caches(builder->waits);
    prune_history(profile, builder->target, builder->recorder);
    /* Pruning reads every sample, so it waits for an eighth more of them. */
    builder->prune_at = profile_count_distinct_samples(profile) / 8 * 9 + MIN_SAMPLES_TO_PRUNE;
}

void snapshot_builder_symbolize(SnapshotBuilder *builder, const FetchOptions *fetch)
{
    symbolize_new_locations(builder->profile, builder->locations,
                            unwinder_modules(builder->unwinder), builder->options, fetch);
    kernel_stacks_name(builder->kernel_stacks, builder->recorder, true);
    profile_link_calls(builder->profile);
    profile_shorten_commands(builder->profile);
    waits_name_locks(builder->waits);
    if (builder->recorder)
        recorder_update_names(builder->recorder);
}

void snapshot_builder_end_recording(SnapshotBuilder *builder)
{
    if (builder->recorder)
        recorder_finish(builder->recorder);
}

static void note_skipped(Profile *profile, const GPtrArray *skipped)
{
    for (unsigned i = 0; i < MIN(skipped->len, (unsigned)MAX_SKIP_NOTES); i++)
        profile_add_note(profile, "Some of the target was left out: %s.",
                         (const char *)skipped->pdata[i]);
    if (skipped->len > MAX_SKIP_NOTES)
        profile_add_note(profile, "In all, %u processes were left out.", skipped->len);
}

void snapshot_builder_finish(SnapshotBuilder *builder, const FetchOptions *fetch)
{
    const Target *target = builder->target;
    Profile *profile = builder->profile;
    name_profile(profile, target);
    snapshot_builder_symbolize(builder, fetch);
    note_skipped(profile, target->skipped);
}
