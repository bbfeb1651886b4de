#include "sampler/collector.h"

#include "sampler/locations.h"
#include "target/capture.h"
#include "target/transfer.h"
#include "waits/waits.h"

enum {
    MOST_SKIP_NOTES = 3,
};

struct Collector {
    Profile *profile;
    Target *target;
    ModuleSet *modules;
    RuleCache *rules;
    Locations *locations;
    Waits *waits;
    GArray *frames; /* RawFrame, reused for each stack */
    unsigned cut_transfers;
};

/* A Task's user_data. */
typedef struct {
    Thread *thread;
    const Sample *sample;
    Blockage blockage;
} TaskRecord;

Collector *collector_new(Profile *profile, Target *target)
{
    Collector *collector = g_new(Collector, 1);
    *collector = (Collector){
        .profile = profile,
        .target = target,
        .modules = module_set_new(),
        .rules = rule_cache_new(),
        .locations = locations_new(profile),
        .waits = waits_new(profile, target),
        .frames = g_array_new(false, false, sizeof(RawFrame)),
    };
    return collector;
}

void collector_free(Collector *collector)
{
    g_array_unref(collector->frames);
    waits_free(collector->waits);
    locations_free(collector->locations);
    rule_cache_free(collector->rules);
    module_set_free(collector->modules);
    g_free(collector);
}

static AddressSpace *address_space_of(Collector *collector, Process *process)
{
    if (!process->user_data) {
        process->user_data = address_space_new(collector->modules, process);
        process->free_user_data = (GDestroyNotify)address_space_free;
    }
    return process->user_data;
}

static StackEnd unwind_task(Collector *collector, Tracer *tracer, Task *task)
{
    if (task->unreadable != STACK_COMPLETE) {
        g_array_set_size(collector->frames, 0);
        return task->unreadable;
    }
    UnwindInput input = {task->process->arch, address_space_of(collector, task->process),
                         &task->registers, &task->stack, false};
    StackEnd end = unwind_stack(collector->rules, &input, collector->frames);
    if (end != STACK_NEEDS_REGISTER)
        return end;
    GArray *snapshots = collector->profile->snapshots;
    capture_all_registers(tracer, task,
                          &g_array_index(snapshots, Snapshot, snapshots->len - 1).pause_ns);
    input.may_scan = true;
    return unwind_stack(collector->rules, &input, collector->frames);
}

static void sample_task(Collector *collector, Tracer *tracer, Task *task, TaskRecord *record)
{
    Sample sample = {
        .thread_name = task->name,
        .program = process_name(task->process),
        .state = task->state,
        .syscall = task->process->arch->syscall_name(task->call.number),
        .polled_in_vain = task->polled_in_vain,
        .stack_end = unwind_task(collector, tracer, task),
    };
    g_autofree char *unnamed = NULL;
    if (!sample.syscall && task->call.number != NO_SYSCALL) {
        unnamed = g_strdup_printf("syscall_%ld", task->call.number);
        sample.syscall = unnamed;
    }
    sample.stack = locations_intern_stack(collector->locations, collector->frames);
    Waiter waiter = {task, address_space_of(collector, task->process), collector->frames,
                     sample.stack};
    record->blockage = waits_identify(collector->waits, &waiter);
    sample.wait = record->blockage.wait;
    collector->cut_transfers += transfer_was_cut_short(task);
    task_consume(task);
    record->sample = profile_sample(collector->profile, sample);
}

static void update_wait(Collector *collector, Task *task, TaskRecord *record)
{
    waits_update(collector->waits, task, &record->blockage);
    if (record->blockage.wait == record->sample->wait)
        return;
    Sample sample = *record->sample;
    sample.wait = record->blockage.wait;
    record->sample = profile_sample(collector->profile, sample);
}

static void add_task(Collector *collector, Tracer *tracer, Task *task)
{
    if (!task->user_data)
        task->user_data = g_new0(TaskRecord, 1);
    TaskRecord *record = task->user_data;
    if (task->fresh)
        sample_task(collector, tracer, task, record);
    else if (record->sample)
        update_wait(collector, task, record);
    if (!record->sample) /* born too late to be caught */
        return;
    if (!record->thread)
        record->thread = profile_add_thread(collector->profile, task->process->pid, task->tid);
    profile_add_sample(collector->profile, record->thread, record->sample);
}

static void name_profile(Profile *profile, const Target *target)
{
    const char *name = process_name(target->processes->pdata[0]);
    profile->pid = target->pid;
    if (name[0] && g_strcmp0(name, profile->program) != 0)
        profile->program = profile_string(profile, name);
}

void collector_add_snapshot(Collector *collector, Tracer *tracer, Snapshot snapshot)
{
    const Target *target = collector->target;
    profile_add_snapshot(collector->profile, snapshot);
    name_profile(collector->profile, target);
    for (unsigned p = 0; p < target->processes->len; p++) {
        const Process *process = target->processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++)
            if (task_is_alive(process->tasks->pdata[t]))
                add_task(collector, tracer, process->tasks->pdata[t]);
    }
}

static void note_skipped(Profile *profile, const GPtrArray *skipped)
{
    for (unsigned i = 0; i < MIN(skipped->len, (unsigned)MOST_SKIP_NOTES); i++)
        profile_add_note(profile, "Left out: %s.", (const char *)skipped->pdata[i]);
    if (skipped->len > MOST_SKIP_NOTES)
        profile_add_note(profile, "Left out: %u more processes.", skipped->len - MOST_SKIP_NOTES);
}

void collector_finish(Collector *collector)
{
    const Target *target = collector->target;
    Profile *profile = collector->profile;
    name_profile(profile, target);
    locations_name(collector->locations);
    profile_link_calls(profile);
    waits_name_locks(collector->waits);
    note_skipped(profile, target->skipped);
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
