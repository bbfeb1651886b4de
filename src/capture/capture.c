#include "capture/capture.h"

#include "capture/safety.h"
#include "capture/sleeper_registers.h"
#include "perf/switch_page.h"
#include "process/lock_words.h"
#include "process/syscalls.h"

/*
 * Each round checks the sleeping threads while the others are stopped, and reads again any that has
 * run. Discarding the snapshot instead would bias the profile towards quiet moments.
 */
enum {
    LAST_ROUND = 6,
    MAX_FAILURES = 3,
    PREFETCH_DISTANCE = 8,      /* tasks; a thousand switch pages do not stay in the cache */
    CAPTURES_BEFORE_PAGES = 10, /* a switch page costs as much as that many checks without one */
    MAX_NEW_PAGES = 200,        /* after one capture */
    MAX_IDLE_EVENTS = 128,      /* threads that keep their perf events while asleep */
};

/*
 * Checking a thousand sleeping threads would make the pause long. So a thread that has slept for
 * `quiet_after_ns` is "quiet": it is checked after the pause, and if it has run the snapshot is
 * retaken. Each such retake doubles the threshold, and a hundred clean snapshots halve it, so about
 * one snapshot in a hundred is retaken.
 *
 * A thread that has slept for `dormant_after_ns` is "dormant": it is not checked before the pause
 * either, which halves its cost. That threshold adapts in the same way.
 */
#define MIN_QUIET_NS (20 * NS_PER_MS)
#define MIN_DORMANT_NS (100 * NS_PER_MS)
#define MAX_QUIET_NS (3600 * NS_PER_SECOND)
#define QUIET_DECAY 0.993

#define OTHER_TRACER_WAIT_US 500

struct Capturer {
    Target *target;
    CaptureOptions options;
    CaptureStats stats;
    int64_t quiet_after_ns, dormant_after_ns;
    unsigned taken_count;
    unsigned failures; /* consecutive attempts that had to be retaken */

    /* The attempt that is under way. The arrays are of Task. */
    GPtrArray *active, *quiet, *dormant;
    GPtrArray *to_read;
    GPtrArray *lock_waiters; /* the quiet and dormant tasks that wait for a lock */
    Pause pause;
    int64_t surveyed_at, time;
};

Capturer *capturer_new(Target *target, CaptureOptions options)
{
    Capturer *capturer = g_new(Capturer, 1);
    *capturer = (Capturer){
        .target = target,
        .options = options,
        .quiet_after_ns = MIN_QUIET_NS,
        .dormant_after_ns = MIN_DORMANT_NS,
        .active = g_ptr_array_new(),
        .quiet = g_ptr_array_new(),
        .dormant = g_ptr_array_new(),
        .to_read = g_ptr_array_new(),
        .lock_waiters = g_ptr_array_new(),
    };
    return capturer;
}

void capturer_free(Capturer *capturer)
{
    g_ptr_array_unref(capturer->active);
    g_ptr_array_unref(capturer->quiet);
    g_ptr_array_unref(capturer->dormant);
    g_ptr_array_unref(capturer->to_read);
    g_ptr_array_unref(capturer->lock_waiters);
    pause_clear(&capturer->pause);
    g_free(capturer);
}

const CaptureStats *capturer_stats(const Capturer *capturer)
{
    return &capturer->stats;
}

/* A thread that was never seen to run is credited with MIN_QUIET_NS, so it starts out as quiet. */
static bool is_quiet(const Capturer *capturer, const Task *task, int64_t now)
{
    if (capturer->options.mode == STOP_ALL || capturer->failures > 1 || task->status != TASK_ASLEEP)
        return false;
    return now - task->refreshed_at + (task->refresh_count == 1 ? MIN_QUIET_NS : 0) >=
           capturer->quiet_after_ns;
}

static void classify_tasks(Capturer *capturer)
{
    GPtrArray *lists[] = {capturer->active, capturer->quiet, capturer->dormant,
                          capturer->lock_waiters};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_set_size(lists[i], 0);
    int64_t now = clock_now();
    unsigned idle_events = 0;
    const GPtrArray *processes = capturer->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        Process *process = processes->pdata[p];
        process->lock_waiter_count = 0;
        for (unsigned t = 0; t < process->tasks->len; t++) {
            Task *task = process->tasks->pdata[t];
            GPtrArray *list = task->dormant                   ? capturer->dormant
                              : is_quiet(capturer, task, now) ? capturer->quiet
                                                              : capturer->active;
            g_ptr_array_add(list, task);
            bool is_asleep = task->status == TASK_ASLEEP;
            if (!task->dormant)
                note_signal_mask_swap(task);
            process->lock_waiter_count += is_asleep && task->waits_for_lock && task->lock.address;
            if (list != capturer->active && task->waits_for_lock && task->lock.address)
                g_ptr_array_add(capturer->lock_waiters, task);
            if (is_asleep && task_has_events(task) &&
                (task->dormant || ++idle_events > MAX_IDLE_EVENTS))
                task_close_events(task);
        }
    }
}

/* For STOP_ALL. */
static bool should_wake(Task *task)
{
    /* A frozen thread must run to freeze again, and meanwhile its cgroup would show as thawed. */
    if (task->state == THREAD_DISK || task->process->has_other_tracer || !may_ever_attach(task) ||
        process_is_frozen(task->process))
        return false;
    /* Each stop restarts the call's timeout, so repeated stops would keep it from expiring. */
    return can_wake_unnoticed(task) ||
           (!task->woken_in_this_sleep &&
            !syscall_changes_if_woken(task->process->arch, &task->call));
}

static void add_new_tasks(Capturer *capturer)
{
    const GPtrArray *processes = capturer->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        Process *process = processes->pdata[p];
        for (unsigned count = process_find_new_tasks(process); count > 0; count--)
            g_ptr_array_add(capturer->active, process->tasks->pdata[process->tasks->len - count]);
    }
}

static Need need_of(const Capturer *capturer, const Task *task, bool others_run)
{
    const Process *process = task->process;
    if (capturer->options.wants_memory ||
        (process->managed_reader.read && task->managed.state != MANAGED_NONE))
        return NEED_MEMORY;
    if (!others_run || process->tasks->len == 1)
        return NEED_STACK;
    if (process->lock_waiter_count > 0)
        return NEED_LOCKS;
    return capturer->options.yields_to_debuggers ? NEED_STACK : NEED_INSTANT;
}

/* Whether another round could give one instant: it would have to stop all that still run. */
static bool may_reach_instant(Capturer *capturer)
{
    if (capturer->pause.gave_up_at)
        return false;
    for (unsigned i = 0; i < capturer->pause.tasks->len; i++) {
        Task *task = capturer->pause.tasks->pdata[i];
        if (task->status == TASK_UNREAD)
            return false;
        if (task->status == TASK_SAMPLED &&
            (task_capture(task)->method != METHOD_SAMPLE || task->call.number != NO_SYSCALL ||
             !method_stops(
                 method_choose(task, capturer->options.mode, need_of(capturer, task, true)))))
            return false;
    }
    return true;
}

/* A thread that was sampled alone is read again, since it has run on while another woke. */
static void choose_methods(Capturer *capturer, unsigned round)
{
    for (unsigned i = 0; i < capturer->pause.tasks->len; i++) {
        Task *task = capturer->pause.tasks->pdata[i];
        if (task->status == TASK_SAMPLED)
            g_ptr_array_add(capturer->to_read, task);
    }
    const GPtrArray *tasks = capturer->to_read;
    for (unsigned i = 0; i < tasks->len; i++)
        ((Task *)tasks->pdata[i])->process->awake_count = 0;
    for (unsigned i = 0; i < tasks->len; i++)
        ((Task *)tasks->pdata[i])->process->awake_count++;
    for (unsigned i = 0; i < tasks->len; i++) {
        Task *task = tasks->pdata[i];
        bool others_run = task->process->awake_count > 1 || task->status == TASK_SAMPLED ||
                          (round > 0 && capturer->pause.began);
        task_capture(task)->method =
            method_choose(task, capturer->options.mode, need_of(capturer, task, others_run));
    }
}

static void read_locks(Capturer *capturer, void (*read)(const GPtrArray *tasks))
{
    read(capturer->lock_waiters);
    read(capturer->active);
}

static bool is_for_proc_to_read(const Task *task)
{
    return task->status == TASK_ASLEEP ||
           (task->status == TASK_UNREAD && !task_is_being_read(task));
}

/* Whether any thread has been created, or has run since it was read asleep. */
static bool has_any_changed(Capturer *capturer)
{
    unsigned known = capturer->active->len;
    bool has_changed = false;
    add_new_tasks(capturer);
    for (unsigned i = 0; i < known; i++) {
        Task *task = capturer->active->pdata[i];
        has_changed |= task->status == TASK_ASLEEP && !task_is_unchanged(task);
    }
    return has_changed || capturer->active->len > known;
}

/* Refreshes the threads that have run, and lists those that /proc cannot show. */
static void refresh_active(Capturer *capturer)
{
    g_ptr_array_set_size(capturer->to_read, 0);
    for (unsigned i = 0; i < capturer->active->len; i++) {
        Task *task = capturer->active->pdata[i];
        if (!is_for_proc_to_read(task))
            continue;
        if (!task_is_unchanged(task)) {
            task_quick_refresh(task);
            task->blocked_in_pause = capturer->pause.began;
        }
        if (task->status == TASK_UNREAD ||
            (task->status == TASK_ASLEEP && capturer->options.mode == STOP_ALL &&
             should_wake(task)))
            g_ptr_array_add(capturer->to_read, task);
    }
}

/* A thread that is seen running may fall asleep before it is read, so slow work comes first. */
static void warm_up(const Capturer *capturer)
{
    for (unsigned i = 0; i < capturer->active->len; i++) {
        Task *task = capturer->active->pdata[i];
        if (task->status == TASK_UNREAD &&
            (task->capture_state ? method_stops(task_capture(task)->method)
                                 : task->process->managed_reader.read != NULL))
            task_warm_up(task);
    }
}

static void read_in_rounds(Capturer *capturer)
{
    capturer->surveyed_at = clock_now();
    read_locks(capturer, lock_words_forget);
    for (unsigned round = 0;; round++) {
        refresh_active(capturer);
        choose_methods(capturer, round);
        /* Words that are the same before and after a sample show who had the lock at the sample. */
        if (capturer->to_read->len > 0 && capturer->options.mode != STOP_ALL)
            read_locks(capturer, lock_words_read);
        if (round == 0)
            capturer->time = clock_now();
        pause_add(&capturer->pause, capturer->to_read);
        read_locks(capturer, lock_words_read);
        if (!has_any_changed(capturer) || round == LAST_ROUND || !may_reach_instant(capturer))
            return;
    }
}

/* Returns whether none of `tasks` has run, and adapts the threshold that selected them. */
static bool check_afterwards(const GPtrArray *tasks, int64_t *threshold_ns, int64_t min_ns)
{
    bool all_unchanged = true;
    int64_t now = clock_now();
    for (unsigned i = 0; all_unchanged && i < tasks->len; i++) {
        if (i + 2 * PREFETCH_DISTANCE < tasks->len) {
            __builtin_prefetch(tasks->pdata[i + 2 * PREFETCH_DISTANCE]);
            __builtin_prefetch(
                (const void *)((const Task *)tasks->pdata[i + PREFETCH_DISTANCE])->switch_word);
        }
        all_unchanged = task_is_unchanged_at(tasks->pdata[i], now);
    }
    int64_t adjusted = (int64_t)((double)*threshold_ns * (all_unchanged ? QUIET_DECAY : 2));
    *threshold_ns = CLAMP(adjusted, min_ns, MAX_QUIET_NS);
    return all_unchanged;
}

static int64_t dormant_before(const Capturer *capturer)
{
    if (capturer->options.mode == STOP_ALL || capturer->failures > 0)
        return INT64_MIN;
    return clock_now() - MAX(capturer->dormant_after_ns, capturer->quiet_after_ns);
}

static Pause new_pause(Capturer *capturer, Tracer *tracer)
{
    Pause pause = {
        .tracer = tracer,
        .mode = capturer->options.mode,
        .processes = capturer->target->processes,
        .stats = &capturer->stats,
        .is_last_attempt = capturer->failures == MAX_FAILURES,
    };
    pause_init(&pause);
    return pause;
}

/* A runtime that was found only just now has missed the threads that the survey has read. */
static void read_missed_frames(const Process *process)
{
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = process->tasks->pdata[i];
        if (task->status == TASK_ASLEEP && task->fresh && task->managed.state == MANAGED_UNREAD)
            managed_frames_read(task, READ_STILL);
    }
}

static void prepare_processes(const Capturer *capturer)
{
    const GPtrArray *processes = capturer->target->processes;
    for (unsigned i = 0; capturer->options.prepare_process && i < processes->len; i++) {
        Process *process = processes->pdata[i];
        const void *earlier = process->managed_reader.data;
        capturer->options.prepare_process(capturer->options.data, process);
        if (process->managed_reader.data != earlier || capturer->taken_count == 0)
            read_missed_frames(process);
    }
}

CaptureResult capture_take(Capturer *capturer, Tracer *tracer)
{
    /* The survey reads the sleeping threads, and also finds new processes and programs. */
    prepare_processes(capturer);
    if (!target_survey(capturer->target, dormant_before(capturer)))
        return CAPTURE_TARGET_ENDED;
    prepare_processes(capturer);
    capturer->pause = new_pause(capturer, tracer);
    classify_tasks(capturer);
    warm_up(capturer);
    read_in_rounds(capturer);
    pause_end(&capturer->pause);
    return CAPTURE_TAKEN;
}

static bool is_any_sampled(const Pause *pause)
{
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (((const Task *)pause->tasks->pdata[i])->status == TASK_SAMPLED)
            return true;
    return false;
}

static void check_lock_waiters(const Capturer *capturer)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_copy(capturer->active, NULL, NULL);
    g_ptr_array_extend(tasks, capturer->lock_waiters, NULL, NULL);
    lock_words_check_waiters(tasks, capturer->surveyed_at);
}

/* The quiet and dormant threads are left out: they slept throughout, or else it is retaken. */
static int64_t measure_skew(const Capturer *capturer)
{
    TimeRange common = {INT64_MIN, INT64_MAX};
    for (unsigned i = 0; i < capturer->active->len; i++) {
        const Task *task = capturer->active->pdata[i];
        if (task->status == TASK_UNREAD && task->refresh_count == 0) /* created meanwhile */
            continue;
        if (task_is_alive(task) && task->status != TASK_KERNEL_ONLY)
            common = time_range_overlap(common, task->valid);
    }
    return time_range_is_empty(common) ? common.from - common.until : 0;
}

/* A main thread gets none, since its page would fall silent at an exec of a privileged program. */
static void map_switch_pages(const GPtrArray *tasks)
{
    for (unsigned i = 0, mapped = 0; i < tasks->len && mapped < MAX_NEW_PAGES; i++) {
        Task *task = tasks->pdata[i];
        if (task->switch_word || task->tid == task->process->pid || task->status != TASK_ASLEEP ||
            task_capture(task)->has_tried_switch_page || !switch_page_is_available())
            continue;
        TaskCapture *capture = task_capture(task);
        capture->has_tried_switch_page = true;
        capture->switch_word = switch_page_map(task->tid);
        if (capture->switch_word)
            task_use_switch_word(task, capture->switch_word);
        mapped++;
    }
}

void capture_prepare_next(Capturer *capturer)
{
    if (++capturer->taken_count > CAPTURES_BEFORE_PAGES && capturer->options.mode != STOP_ALL)
        map_switch_pages(capturer->dormant);
}

CaptureResult capture_finish(Capturer *capturer, Tracer *tracer, Capture *capture)
{
    Pause *pause = &capturer->pause;
    if (pause_await_samples(pause, tracer)) {
        read_locks(capturer, lock_words_extend);
        has_any_changed(capturer);
    }
    if (is_any_sampled(pause))
        check_lock_waiters(capturer);
    *capture = (Capture){capturer->time, pause->ended - pause->began, measure_skew(capturer)};
    bool refused = pause->refused_count > 0;
    pause_clear(pause);

    bool others_unchanged =
        check_afterwards(capturer->quiet, &capturer->quiet_after_ns, MIN_QUIET_NS) &&
        check_afterwards(capturer->dormant, &capturer->dormant_after_ns, MIN_DORMANT_NS);
    if ((!others_unchanged || refused) && ++capturer->failures <= MAX_FAILURES) {
        if (refused)
            g_usleep(g_random_int_range(1, OTHER_TRACER_WAIT_US));
        return CAPTURE_AGAIN;
    }
    capturer->failures = 0;
    const Process *first = capturer->target->processes->pdata[0];
    return process_live_tid(first) && !first->crash.dumps_core ? CAPTURE_TAKEN : CAPTURE_AGAIN;
}

bool capture_all_registers(Capturer *capturer, Tracer *tracer, Task *task, int64_t *pause_ns)
{
    return capturer->options.mode != STOP_NONE &&
           sleeper_read_registers(tracer, task, &capturer->stats, pause_ns);
}
