#include "capture/task_capture.h"

#include <errno.h>

#include "perf/switch_page.h"
#include "process/memory.h"
#include "process/syscalls.h"
#include "process/task_call.h"

static void task_capture_free(void *data)
{
    TaskCapture *capture = data;
    one_shot_close(&capture->shot);
    switch_page_unmap(capture->switch_word);
    stop_timer_close(&capture->tracee.timer);
    g_free(capture);
}

TaskCapture *task_capture(Task *task)
{
    if (!task->capture_state) {
        TaskCapture capture = {
            .tracee = {.tid = task->tid, .timer = STOP_TIMER_CLOSED},
            .shot = ONE_SHOT_CLOSED,
            .stop_signal = -1,
            .system_share = -1,
        };
        task->capture_state = g_memdup2(&capture, sizeof capture);
        task->free_capture_state = task_capture_free;
    }
    return task->capture_state;
}

TraceeState task_tracee_state(const Task *task)
{
    const TaskCapture *capture = task->capture_state;
    return capture ? capture->tracee.state : TRACEE_DETACHED;
}

bool task_is_being_read(const Task *task)
{
    const TaskCapture *capture = task->capture_state;
    return capture && capture->step != STEP_DONE;
}

bool task_has_events(const Task *task)
{
    const TaskCapture *capture = task->may_have_events ? task->capture_state : NULL;
    return capture && (capture->shot.fd >= 0 || capture->tracee.timer.fd >= 0);
}

void task_close_events(Task *task)
{
    if (!task_has_events(task) || task_is_being_read(task))
        return;
    one_shot_close(&task_capture(task)->shot);
    if (task_tracee_state(task) != TRACEE_ATTACHED)
        stop_timer_close(&task_capture(task)->tracee.timer);
    task->may_have_events = task_has_events(task);
}

Tracee *task_as_tracee(Task *task)
{
    Tracee *tracee = &task_capture(task)->tracee;
    tracee->arch = task->process->arch;
    tracee->sleep.call = task->status == TASK_ASLEEP ? task->call : (Syscall){.number = NO_SYSCALL};
    tracee->sleep.sp = task->registers.value[tracee->arch->sp];
    tracee->sleep.pc = task->registers.pc;
    return tracee;
}

/* A stop makes even a poll with a zero timeout look as if it had been blocked. */
static void record_polling(Task *task)
{
    const Tracee *tracee = &task_capture(task)->tracee;
    bool found_nothing = tracee->was_blocked || tracee->result == 0;
    task->is_empty_poll = !task->asleep_at_attach && !tracee->job_stopped &&
                          (syscall_was_empty_poll(tracee->arch, &task->call, tracee->result) ||
                           (found_nothing && task_has_zero_timeout(task)));
    if (task->is_empty_poll)
        task->state = THREAD_RUNNING;
}

void task_record_stop(Task *task)
{
    const Tracee *tracee = &task_capture(task)->tracee;
    /*
     * Some sleeps leave no ERESTART code: one in the freezer, or a write that the stop cut short.
     */
    bool was_woken = task->asleep_at_attach &&
                     registers_same_place(tracee->arch, &tracee->registers, &task->registers);
    task->state = tracee->job_stopped                ? THREAD_STOPPED
                  : tracee->was_blocked || was_woken ? THREAD_SLEEPING
                                                     : THREAD_RUNNING;
    task->may_have_forked = true;
    LockWords lock = task->lock;
    task_record(task, &tracee->call, &tracee->registers);
    /* Keep the lock words read at the instant, even if this sleeping thread was slow to stop. */
    if (task->asleep_at_attach && task->lock.address == lock.address)
        task->lock = lock;
    record_polling(task);
    task->call_was_resumed = true;
    if (tracee->was_blocked && !syscall_resumes_exactly(tracee->arch, &task->call))
        task_record_wakeup(task);
}

static bool is_readable(const Task *task, uint64_t address)
{
    uint8_t byte;
    return memory_read(task->tid, address, &byte, 1) == 1;
}

/*
 * In the middle of an exec, the registers are of a program that is gone, and the copy is empty. It
 * is also empty if the page at sp is untouched or is being moved, but then both are still mapped.
 */
static bool is_of_replaced_program(const Task *task, const OneShotSample *sample)
{
    return sample->stack.size == 0 && sample->in_kernel &&
           !(is_readable(task, sample->registers.pc) && is_readable(task, sample->stack.address));
}

void task_record_sample(Task *task, OneShotSample sample)
{
    const Arch *arch = task->process->arch;
    task->status = TASK_SAMPLED;
    task->state = THREAD_RUNNING;
    task->may_have_forked = true;
    if (is_of_replaced_program(task, &sample)) {
        task_record_failure(task, STACK_NOT_STOPPED);
    } else {
        uint8_t bytes[16];
        uint64_t start = sample.registers.pc - sizeof bytes;
        Bytes code = {bytes, sizeof bytes, start};
        Syscall call;
        if (memory_read(task->tid, start, bytes, sizeof bytes) != sizeof bytes ||
            !arch->find_sampled_syscall(code, &sample.registers, sample.in_kernel, &call,
                                        &task->call_result))
            call = (Syscall){.number = NO_SYSCALL};
        task_record_copy(task, &call, &sample.registers, sample.stack);
    }
    task->kernel_addresses = sample.kernel_addresses;
    task->valid = time_range_at(sample.time);
}
