#include "process/managed_frames.h"

#include "process/process.h"

void managed_frames_read(Task *task, ManagedRead how)
{
    ManagedReader reader = task->process->managed_reader;
    bool is_final = how == READ_STILL || how == READ_AFTER_SAMPLE;
    if (!reader.read || (is_final && task->unreadable != STACK_COMPLETE))
        return;
    ManagedState state = reader.read(reader.data, task, how);
    if (is_final)
        task->managed.state = state;
}

void managed_frames_clear(ManagedFrames *frames)
{
    if (frames->data)
        frames->free_data(frames->data);
    *frames = (ManagedFrames){0};
}
