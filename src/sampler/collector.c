#include "sampler/collector.h"

#include "target/clock.h"
#include "target/syscalls.h"
#include "target/transfer.h"
#include "waits/waits.h"

enum {
    MOST_SKIP_NOTES = 3,
};

/* A string that is read later than this after the instant says too little about it. */
#define LATEST_STRING_NS (20 * NS_PER_MS)

struct Collector {
    Profile *profile;
    Target *target;
    const SymbolOptions *options;
    Stacks *stacks;
    Locations *locations;
    Waits *waits;
    Recorder *recorder; /* NULL, like `namer`, unless it is recorded as it goes */
    Namer *namer;
    int64_t string_deadline;
    unsigned cut_transfers, failed_calls;
};

/* A Task's user_data. */
typedef struct {
    Thread *thread;
    const Sample *sample;
    Blockage blockage;
} TaskRecord;

Collector *collector_new(Profile *profile, Target *target, const SymbolOptions *options,
                         const RecordingSink *sink)
{
    Collector *collector = g_new(Collector, 1);
    *collector = (Collector){
        .profile = profile,
        .target = target,
        .options = options,
        .stacks = stacks_new(profile, options),
        .recorder = sink ? recorder_new(profile, *sink) : NULL,
        .namer = sink ? namer_new(options) : NULL,
        .waits = waits_new(profile, target),
    };
    collector->locations = locations_new(profile, collector->namer);
    return collector;
}

void collector_free(Collector *collector)
{
    g_clear_pointer(&collector->recorder, recorder_free);
    g_clear_pointer(&collector->namer, namer_free);
    waits_free(collector->waits);
    locations_free(collector->locations);
    stacks_free(collector->stacks);
    g_free(collector);
}

Stacks *collector_stacks(const Collector *collector)
{
    return collector->stacks;
}

Locations *collector_locations(const Collector *collector)
{
    return collector->locations;
}

/* On some processors only the code, which a core leaves out, says that a thread is in a call. */
static void find_dumped_call(Collector *collector, Task *task)
{
    const Process *process = task->process;
    const Arch *arch = process->arch;
    if (!process->core || !arch->find_syscall)
        return;
    Registers registers = task->registers;
    Syscall call = task->call;
    Code code = address_space_constants(stacks_code_of(collector->stacks, task->process)->space,
                                        registers.pc - SYSCALL_REACH);
    long result;
    arch->find_syscall(code, &registers, &call, &result);
    /* qemu dumps a sleeper as if its call had returned, but no futex call returns an address. */
    if (call.args[0] == UNKNOWN_ARGUMENT && syscall_is(arch, &call, "futex") &&
        range_index_find(process->core->segments, task->call.args[0]))
        call.args[0] = task->call.args[0];
    bool got_signal = process->core->signal && task == process->tasks->pdata[0];
    if (call.number != NO_SYSCALL)
        task_record_dump(task, got_signal ? THREAD_RUNNING : THREAD_SLEEPING, &call, &registers);
}

static void sample_task(Collector *collector, Task *task, TaskRecord *record)
{
    find_dumped_call(collector, task);
    const GArray *frames;
    Sample sample = {
        .thread_name = task->name,
        .program = process_name(task->process),
        .state = task->state,
        .syscall = task->process->arch->syscall_name(task->call.number),
        .polled_in_vain = task->polled_in_vain,
        .stack_end = stacks_unwind(collector->stacks, task, &frames),
    };
    g_autofree char *unnamed = NULL;
    if (!sample.syscall && task->call.number != NO_SYSCALL) {
        unnamed = g_strdup_printf("syscall_%ld", task->call.number);
        sample.syscall = unnamed;
    }
    sample.stack = locations_intern_stack(collector->locations, frames);
    const ProcessCode *code = stacks_code_of(collector->stacks, task->process);
    Waiter waiter = {task,         code->space,    frames,
                     sample.stack, code->runtimes, stacks_inspect(collector->stacks, task)};
    sample.collection = waiter.insight.collection;
    record->blockage = waits_identify(collector->waits, &waiter);
    sample.wait = record->blockage.wait;
    if (collector->options->with_arguments)
        sample.arguments =
            stacks_read_arguments(collector->stacks, task, collector->string_deadline);
    collector->cut_transfers += transfer_was_cut_short(task);
    collector->failed_calls += task->status == TASK_CAUGHT && task->tracee.got_eintr;
    task->fresh = false;
    if (!collector->options->with_arguments)
        task_consume(task);
    record->sample = profile_sample(collector->profile, sample);
}

static void update_wait(Collector *collector, Task *task, TaskRecord *record)
{
    waits_update(collector->waits, task, &record->blockage);
    Sample sample = *record->sample;
    sample.wait = record->blockage.wait;
    /* Other threads can change a sleeper's strings. */
    if (collector->options->with_arguments)
        sample.arguments =
            stacks_read_arguments(collector->stacks, task, collector->string_deadline);
    if (sample.wait != record->sample->wait || sample.arguments != record->sample->arguments)
        record->sample = profile_sample(collector->profile, sample);
}

static void add_task(Collector *collector, Task *task)
{
    if (!task->user_data)
        task->user_data = g_new0(TaskRecord, 1);
    TaskRecord *record = task->user_data;
    if (task->fresh)
        sample_task(collector, task, record);
    else if (record->sample)
        update_wait(collector, task, record);
    if (!record->sample) /* born too late to be caught */
        return;
    if (!record->thread)
        record->thread = profile_add_thread(collector->profile, task->process->pid, task->tid);
    profile_add_sample(collector->profile, record->thread, record->sample);
    if (task->has_run)
        record->thread->still_since = collector->profile->snapshots->len - 1;
    if (collector->recorder)
        recorder_add_sample(collector->recorder, record->thread, record->sample, task->has_run);
    task->has_run = false;
}

static void name_profile(Profile *profile, const Target *target)
{
    const char *name = process_name(target->processes->pdata[0]);
    profile->pid = target->pid;
    if (name[0] && g_strcmp0(name, profile->program) != 0)
        profile->program = profile_string(profile, name);
}

static void for_each_task(Collector *collector, void (*function)(Collector *, Task *))
{
    const GPtrArray *processes = collector->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        const Process *process = processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++)
            if (task_is_alive(process->tasks->pdata[t]))
                function(collector, process->tasks->pdata[t]);
    }
}

static void rehearse_task(Collector *collector, Task *task)
{
    if (task->fresh)
        stacks_read_arguments(collector->stacks, task, 0);
}

void collector_rehearse(Collector *collector)
{
    for_each_task(collector, rehearse_task);
}

void collector_add_snapshot(Collector *collector, Tracer *tracer, Snapshot snapshot)
{
    Profile *profile = collector->profile;
    profile_add_snapshot(profile, snapshot);
    name_profile(profile, collector->target);
    stacks_set_tracer(
        collector->stacks, tracer,
        &g_array_index(profile->snapshots, Snapshot, profile->snapshots->len - 1).pause_ns);
    collector->string_deadline = clock_now() + LATEST_STRING_NS;
    for_each_task(collector, add_task);
    stacks_set_tracer(collector->stacks, NULL, NULL);
    const GPtrArray *processes = collector->target->processes;
    for (unsigned i = 0; i < processes->len; i++)
        runtimes_count_collections(
            stacks_code_of(collector->stacks, processes->pdata[i])->runtimes);
    if (collector->recorder)
        recorder_add_snapshot(collector->recorder,
                              profile_snapshot(profile, profile->snapshots->len - 1));
}

bool collector_flush(Collector *collector)
{
    if (!collector->recorder)
        return true;
    namer_request_locks(collector->namer, waits_variables(collector->waits));
    namer_deliver(collector->namer, collector->recorder);
    return recorder_flush(collector->recorder);
}

void collector_name(Collector *collector, const FetchOptions *fetch)
{
    locations_name(collector->locations, collector->options, fetch);
    profile_link_calls(collector->profile);
    waits_name_locks(collector->waits);
    if (collector->recorder)
        recorder_update_names(collector->recorder);
}

void collector_end_recording(Collector *collector)
{
    if (collector->recorder)
        recorder_finish(collector->recorder);
}

static void note_skipped(Profile *profile, const GPtrArray *skipped)
{
    for (unsigned i = 0; i < MIN(skipped->len, (unsigned)MOST_SKIP_NOTES); i++)
        profile_add_note(profile, "Some of the target was left out: %s.",
                         (const char *)skipped->pdata[i]);
    if (skipped->len > MOST_SKIP_NOTES)
        profile_add_note(profile, "In all, %u processes were left out.", skipped->len);
}

void collector_finish(Collector *collector, const FetchOptions *fetch)
{
    const Target *target = collector->target;
    Profile *profile = collector->profile;
    name_profile(profile, target);
    collector_name(collector, fetch);
    note_skipped(profile, target->skipped);
    if (collector->failed_calls)
        profile_add_note(
            collector->profile,
            "Snapshots may have made up to %u of the process's system calls fail with EINTR, as a "
            "signal does. On this processor some cannot be restarted; see stackshot(7).",
            collector->failed_calls);
    if (collector->cut_transfers)
        profile_add_note(
            profile,
            "%u of the process's reads or writes returned a short count as they were "
            "stopped, as they would for a signal. A program that does not ask for the rest, "
            "such as dd without iflag=fullblock, has moved less than it meant to.",
            collector->cut_transfers);
    if (((const Process *)target->processes->pdata[0])->hides_sleepers)
        profile_add_note(profile,
                         "/proc/%d/syscall cannot be read here, so sleeping threads were "
                         "interrupted too, as with --stop all.",
                         target->pid);
}
