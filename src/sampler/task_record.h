/* A TaskRecord is what the snapshot builder keeps of a thread from one snapshot to the next. */
#pragma once

#include "sampler/sampled_call.h"
#include "sampler/task_history.h"
#include "waits/evidence_reader.h"
#include "waits/waits.h"

/* A Task's user_data. */
typedef struct {
    Thread *thread; /* NULL again once the clock has stopped, as the profile may then be freed */
    const Sample *sample;
    Span pending;          /* not yet in `thread`, whose memory is cold while it sleeps on */
    bool has_runtime_name; /* the name in `sample` is not the kernel's */
    WaitState wait_state;
    LastWait last_wait;
    TaskHistory history;
    SampledCall last_call;
} TaskRecord;

/* The task's record, which is made at the first call and freed with the task. */
TaskRecord *task_record_of(Task *task);

/* Adds the record's sample to its thread, for the snapshot at `index`; perhaps only later. */
void task_record_add_sample(TaskRecord *record, unsigned index);

/* Adds to the record's thread all that has been put off. */
void task_record_catch_up(TaskRecord *record);
