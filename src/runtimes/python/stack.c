#include "runtimes/python/stack.h"

#include "runtimes/python/threads.h"

static const RuntimeFrame *native_at(const GArray *native, unsigned index)
{
    return &g_array_index(native, RuntimeFrame, index);
}

/* Returns the indexes (unsigned) of the evaluator's frames. */
static GArray *find_evaluators(const Python *python, const GArray *native)
{
    GArray *indexes = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < native->len; i++)
        if (python_is_evaluator(python, native_at(native, i)))
            g_array_append_val(indexes, i);
    return indexes;
}

static uint64_t innermost_interpreter_sp(const Python *python, const GArray *native)
{
    for (unsigned i = 0; i < native->len; i++)
        if (native_at(native, i)->module == python->module)
            return native_at(native, i)->sp;
    return NO_ANCHOR;
}

/*
 * To 3.9 nothing ties a frame to the native stack, but each has its own call of the evaluator. The
 * innermost call may have no frame yet, or be in a part of the evaluator that has no symbol.
 */
static void anchor_by_count(const Python *python, GArray *frames, const GArray *native,
                            const GArray *evaluators, bool is_whole)
{
    unsigned next = is_whole && evaluators->len == frames->len + 1;
    bool lacks_first = is_whole && evaluators->len + 1 == frames->len;
    for (unsigned i = 0; i < frames->len; i++) {
        uint64_t *anchor = &g_array_index(frames, ManagedFrame, i).anchor;
        if (i == 0 && lacks_first)
            *anchor = innermost_interpreter_sp(python, native);
        else if (next < evaluators->len)
            *anchor = native_at(native, g_array_index(evaluators, unsigned, next++))->sp;
    }
}

/* Whether every anchor that is within the native frames is in one of the interpreter's. */
static bool anchors_fit(const Python *python, const GArray *frames, const GArray *native)
{
    unsigned at = 0;
    for (unsigned i = 0; i < frames->len; i++) {
        uint64_t anchor = g_array_index(frames, ManagedFrame, i).anchor;
        while (at + 1 < native->len && anchor >= native_at(native, at + 1)->sp)
            at++;
        if (at + 1 >= native->len)
            return true;
        if (native_at(native, at)->module != python->module || anchor < native_at(native, 0)->sp)
            return false;
    }
    return true;
}

static unsigned count_anchors(const GArray *frames)
{
    unsigned count = 0;
    const ManagedFrame *all = (const ManagedFrame *)frames->data;
    for (unsigned i = 0; i < frames->len; i++)
        count += i == 0 || all[i].anchor != all[i - 1].anchor;
    return count;
}

/* A thread that has not run since its stack was copied can still be read. */
static void read_late(Python *python, Task *task, bool has_evaluator)
{
    if (task->status == TASK_SAMPLED || !task_is_in_same_sleep(task))
        return;
    python->threads_mark = 0;
    managed_frames_read(task, READ_STILL);
    if (!task_is_in_same_sleep(task))
        task->managed.state = MANAGED_TORN;
    /* A child of vfork has its parent's thread states, and none of its own. */
    else if (!python->has_read_frames && has_evaluator &&
             (task->managed.state == MANAGED_TORN || python->state_count == 0))
        profile_add_note(python->host->profile,
                         "The Python 3.%u of process %d is not laid out as stackshot expects, so "
                         "only native frames are shown.",
                         python->layout.minor, task->process->pid);
}

/* The innermost call of the evaluator may be just before or after its frame. */
static bool lacks_frames(const PythonThread *thread, const Task *task, const GArray *evaluators)
{
    return task->managed.state != MANAGED_READ &&
           evaluators->len > (task->managed.state == MANAGED_NONE && thread->state ? 1 : 0);
}

static ManagedStack give_up(Python *python, StackEnd end)
{
    python->threads_mark = 0;
    return (ManagedStack){.end = end == STACK_COMPLETE ? STACK_LACKS_MANAGED_FRAMES : end};
}

/*
 * A thread that ran on may have called more functions, or returned from some, since its sample.
 * That matters only if the sample shows native frames between them, or inside them.
 */
static bool move_anchors_into_sample(const Python *python, GArray *frames, const GArray *native)
{
    if (anchors_fit(python, frames, native))
        return true;
    if (native->len == 0 || native_at(native, 0)->module != python->module)
        return false;
    for (unsigned i = 0; i < frames->len; i++) {
        uint64_t *anchor = &g_array_index(frames, ManagedFrame, i).anchor;
        *anchor = MAX(*anchor, native_at(native, 0)->sp);
    }
    return anchors_fit(python, frames, native);
}

/* A frame that was read just as it ended may have lost its callers. */
static bool reaches_root(const GArray *frames, const GArray *native, const GArray *evaluators)
{
    uint64_t anchor = g_array_index(frames, ManagedFrame, frames->len - 1).anchor;
    return evaluators->len == 0 ||
           (anchor != NO_ANCHOR &&
            anchor >=
                native_at(native, g_array_index(evaluators, unsigned, evaluators->len - 1))->sp);
}

/* A caller's instruction is in the sample too, so frames read after a return can match it. */
static bool reaches_leaf(const Python *python, const GArray *frames, const GArray *native,
                         const GArray *evaluators)
{
    if (evaluators->len == 0 || native_at(native, 0)->module == python->module)
        return true;
    if (python->layout.minor <= 9)
        return frames->len >= evaluators->len;
    unsigned next = g_array_index(evaluators, unsigned, 0) + 1;
    return next == native->len ||
           g_array_index(frames, ManagedFrame, 0).anchor < native_at(native, next)->sp;
}

/* Stale words in the frames of its callees can match too, so the evaluator itself must have it. */
static bool evaluator_has(const Task *task, const RuntimeFrame *evaluator, uint64_t instruction)
{
    return stack_copy_points_into(&task->stack, (Range){evaluator->sp, evaluator[1].sp},
                                  evaluator->registers,
                                  (Range){instruction, instruction + MAX_INSTRUCTION_SIZE + 1});
}

/* Whether frames that were read while the thread ran on are those of its sample. */
static bool fits_sample(const Python *python, Task *task, const GArray *native,
                        const GArray *evaluators)
{
    PythonThread *thread = python_thread_of(task);
    if (!move_anchors_into_sample(python, thread->frames, native) ||
        !reaches_leaf(python, thread->frames, native, evaluators))
        return false;
    if (!thread->sampled_instruction)
        return reaches_root(thread->frames, native, evaluators);
    unsigned index = evaluators->len ? g_array_index(evaluators, unsigned, 0) : native->len;
    return index + 1 >= native->len || native_at(native, 0)->module == python->module ||
           !native_at(native, index)->registers ||
           evaluator_has(task, native_at(native, index), thread->sampled_instruction);
}

ManagedStack python_managed_stack(void *data, Task *task, const GArray *native, StackEnd end)
{
    Python *python = data;
    PythonThread *thread = python_thread_of(task);
    g_autoptr(GArray) evaluators = find_evaluators(python, native);
    if (task->managed.state == MANAGED_UNREAD || lacks_frames(thread, task, evaluators))
        read_late(python, task, evaluators->len > 0 && task->state != THREAD_RUNNING);
    if (lacks_frames(thread, task, evaluators))
        return give_up(python, end);
    if (task->managed.state != MANAGED_READ)
        return (ManagedStack){.end = end};
    if (python->layout.minor <= 9)
        anchor_by_count(python, thread->frames, native, evaluators, end == STACK_COMPLETE);
    if (thread->has_run_on && !fits_sample(python, task, native, evaluators))
        return give_up(python, end);
    /* Only one interpreter's frames are read, of a thread that has entered several. */
    if (python->has_subinterpreters && end == STACK_COMPLETE &&
        evaluators->len > count_anchors(thread->frames) + (task->state == THREAD_RUNNING))
        end = STACK_LACKS_MANAGED_FRAMES;
    return (ManagedStack){end, thread->frames, thread->arguments};
}
