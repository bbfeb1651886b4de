#include "sampler/task_record.h"

static void add_pending_span(TaskRecord *record)
{
    if (record->pending.count > 0)
        thread_add_span(record->thread, record->pending);
    record->pending.count = 0;
}

void task_record_catch_up(TaskRecord *record)
{
    add_pending_span(record);
    task_history_catch_up(&record->history, record->thread);
}

static void task_record_free(void *data)
{
    TaskRecord *record = data;
    if (record->thread) {
        task_record_catch_up(record);
        record->thread->has_ended = true;
    }
    task_history_clear(&record->history);
    g_free(data);
}

TaskRecord *task_record_of(Task *task)
{
    if (!task->user_data) {
        task->user_data = g_memdup2(&(TaskRecord){.history = TASK_HISTORY_NEW}, sizeof(TaskRecord));
        task->free_user_data = task_record_free;
    }
    return task->user_data;
}

void task_record_add_sample(TaskRecord *record, unsigned index)
{
    Span *pending = &record->pending;
    if (pending->sample != record->sample || pending->first + pending->count != index)
        add_pending_span(record);
    if (pending->count == 0)
        *pending = (Span){index, 0, record->sample};
    pending->count++;
    if (!record->history.skipped_until_ns)
        add_pending_span(record);
}
