/* The findings about goroutines, each beside its healthy controls. */
#include "profile/coroutines.h"
#include "unit/finding_checks.h"

#define PARK "runtime.gopark runtime/proc.go:1 < "
#define LOCK PARK "sync.(*Mutex).Lock sync/mutex.go:9 < "
#define MALLOC "runtime.mallocgc runtime/malloc.go:1 < main.archive bank.go:85"

enum {
    LOOK = 100, /* snapshots */
};

typedef struct {
    ProfileBuilder *app;
    CoroutineLog *log;
    unsigned snapshots;
} Scene;

static void scene_clear(Scene *scene)
{
    builder_free(scene->app);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* A Go program with one thread, which has nothing to do unless it runs `stack`. */
static Scene new_scene(unsigned snapshots, const char *stack)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, APP_PID, "app");
    add_span(app, snapshots,
             stack ? stack : "runtime.futex runtime/sys.s:1 < runtime.mcall runtime/asm.s:1",
             .wait = stack ? NULL : "futex", .timed = !stack);
    return (Scene){app, profile_add_coroutine_log(app->profile, APP_PID), snapshots};
}

/* `sample` is NULL for an end. */
static void change(Scene *scene, unsigned snapshot, uint64_t id, const Sample *sample)
{
    const Wait *wait = sample ? sample->wait : NULL;
    CoroutineChange added = {.time_ns = snapshot * SNAPSHOT_NS,
                             .id = id,
                             .sample = sample,
                             .creator =
                                 make_sample(scene->app, "main.start bank.go:72")->stack->location,
                             .object = wait && wait->object ? (uintptr_t)wait->object
                                       : wait && wait->flow ? 0xc000
                                                            : 0};
    g_array_append_val(scene->log->changes, added);
}

static int by_time(const void *left, const void *right)
{
    int64_t a = ((const CoroutineChange *)left)->time_ns,
            b = ((const CoroutineChange *)right)->time_ns;
    return (a > b) - (a < b);
}

static ProfileBuilder *finish(Scene *scene)
{
    const Profile *profile = build_profile(scene->app);
    for (unsigned i = 0; i < scene->snapshots; i++) {
        int64_t time_ns = profile_snapshot(profile, i)->time_ns;
        g_array_append_vals(scene->log->reads, &(CoroutineRead){time_ns, time_ns}, 1);
    }
    g_array_sort(scene->log->changes, by_time);
    return scene->app;
}

#define goroutine(scene, ...) named(scene, make_sample((scene)->app, __VA_ARGS__))

static const Sample *named(Scene *scene, const Sample *sample)
{
    Sample copy = *sample;
    copy.thread_name = COROUTINE_NAME;
    return profile_sample(scene->app->profile, copy);
}

/* Says that the sample's outermost function has taken a lock. */
static const Sample *past_a_lock(const Sample *sample)
{
    const Stack *stack = sample->stack;
    while (stack->caller)
        stack = stack->caller;
    ((Location *)stack->location)->may_hold_lock = true;
    return sample;
}

static const Sample *waiter(Scene *scene, const char *stack, const char *lock)
{
    return goroutine(scene, stack, .wait = "mutex", .object = lock, .function = "semacquire");
}

static const Sample *sleeper(Scene *scene, const char *stack)
{
    return goroutine(scene, stack, .wait = "sleep", .function = "sleep");
}

static const Sample *on_channel(Scene *scene, const char *stack, Flow flow)
{
    return goroutine(scene, stack, .wait = "channel", .flow = flow,
                     .function = flow == FLOW_IN ? "chan receive" : "chan send");
}

#define TICKER PARK "time.Sleep runtime/time.go:1 < main.tick bank.go:99"

TEST(two_mutexes_in_opposite_orders_are_a_hang_beside_a_ticker)
{
    g_auto(Scene) scene = new_scene(LOOK, NULL);
    change(&scene, 0, 2, past_a_lock(waiter(&scene, LOCK "main.transfer bank.go:28", "savings")));
    change(&scene, 0, 3, past_a_lock(waiter(&scene, LOCK "main.refund bank.go:37", "checking")));
    change(&scene, 0, 4, sleeper(&scene, TICKER));
    assert_findings(finish(&scene), "Hang");
    assert_finding(scene.app, 0, "hang", .site = "main.transfer bank.go:28",
                   .says = {"bank.go:37", "mutex checking", "opposite orders"});
}

TEST(two_locks_whose_holders_sleep_are_no_hang)
{
    g_auto(Scene) scene = new_scene(3 * LOOK, NULL);
    change(&scene, 0, 2, waiter(&scene, LOCK "main.get bank.go:28", "savings"));
    change(&scene, 0, 3, waiter(&scene, LOCK "main.get bank.go:28", "checking"));
    change(&scene, 0, 4,
           past_a_lock(
               sleeper(&scene, PARK "time.Sleep runtime/time.go:1 < main.refresh bank.go:66")));
    assert_findings(finish(&scene), "Contention");
    assert_finding(scene.app, 0, "contention", .says = {"past a Lock in main.refresh, bank.go:66"});
}

TEST_EACH(a_goroutine_under_another_lock_is_not_taken_for_the_holder, 2)
{
    g_auto(Scene) scene = new_scene(3 * LOOK, NULL);
    change(&scene, 0, 2, waiter(&scene, LOCK "main.(*Cache).Put bank.go:28", "cache"));
    change(&scene, 0, 4,
           past_a_lock(sleeper(&scene, _i ? PARK
                                           "sync.(*Cond).Wait sync/cond.go:1 < main.next bank.go:66"
                                          : PARK "main.(*Account).Flush bank.go:66")));
    assert_finding(finish(&scene), 0, "hang", .omits = "bank.go:66");
}

TEST(a_holder_in_the_standard_library_is_found)
{
    g_auto(Scene) scene = new_scene(3 * LOOK, NULL);
    change(
        &scene, 0, 2,
        waiter(&scene, LOCK "sync.(*Once).doSlow sync/once.go:70 < main.get bank.go:28", "once"));
    change(&scene, 0, 4,
           past_a_lock(
               sleeper(&scene, PARK "main.load bank.go:66 < sync.(*Once).doSlow sync/once.go:74")));
    assert_finding(finish(&scene), 0, "contention", .says = {"main.load, bank.go:66"});
}

TEST(a_filter_that_hides_the_holder_makes_no_hang)
{
    g_auto(Scene) scene = new_scene(3 * LOOK, NULL);
    g_autoptr(GRegex) ignored = g_regex_new("refresh", 0, 0, NULL);
    scene.app->options.filter.ignore = ignored;
    change(&scene, 0, 2, waiter(&scene, LOCK "main.get bank.go:28", "savings"));
    change(&scene, 0, 4, past_a_lock(sleeper(&scene, PARK "main.refresh bank.go:66")));
    assert_finding(finish(&scene), 0, "blocked", .omits = "Unlock");
}

TEST(the_runtimes_monitor_thread_is_no_finding)
{
    g_auto(Scene) scene = new_scene(LOOK, "main.interest bank.go:91");
    add_thread(scene.app, 101, "app");
    add_span(scene.app, 85, "runtime.usleep runtime/sys.s:1 < runtime.sysmon runtime/proc.go:1",
             .wait = "sleep");
    add_span(scene.app, 15, "runtime.retake runtime/proc.go:2 < runtime.sysmon runtime/proc.go:3");
    assert_no_finding(finish(&scene), "Sleep");
}

TEST_EACH(one_lock_beside_a_sleeper_is_a_hang_only_after_long, 2)
{
    g_auto(Scene) scene = new_scene(_i ? 3 * LOOK : LOOK, NULL);
    change(&scene, 0, 2, waiter(&scene, LOCK "main.withdraw bank.go:43", "savings"));
    change(&scene, 0, 4, sleeper(&scene, TICKER));
    assert_findings(finish(&scene), _i ? "Hang" : "Blocked");
}

TEST(a_lock_that_changes_hands_is_contention_though_one_waiter_starves)
{
    g_auto(Scene) scene = new_scene(3 * LOOK, NULL);
    change(&scene, 0, 2, waiter(&scene, LOCK "main.audit bank.go:65", "savings"));
    for (unsigned i = 0; i < 3 * LOOK; i += 10)
        for (uint64_t id = 3; id <= 5; id++)
            change(&scene, i, id, waiter(&scene, LOCK "main.withdraw bank.go:43", "savings"));
    assert_findings(finish(&scene), "Contention");
    assert_finding(scene.app, 0, "contention", .site = "main.withdraw bank.go:43",
                   .says = {"4.0 goroutines", "bank.go:43 (75%)", "bank.go:65 (25%)"});
}

TEST(a_lock_that_is_seldom_waited_for_is_no_finding)
{
    g_auto(Scene) scene = new_scene(LOOK, "main.interest bank.go:91");
    for (unsigned i = 0; i < LOOK; i += 10) {
        change(&scene, i, 2, waiter(&scene, LOCK "main.audit bank.go:65", "savings"));
        change(&scene, i + 1, 2, sleeper(&scene, TICKER));
    }
    assert_findings(finish(&scene), "Hot spot");
}

typedef enum {
    PILES_UP,
    TURNS_OVER,
    IS_SERVED,
    STARTS_AT_ONCE,
    COMES_WITH_CONNECTIONS,
    SLEEPS_ONCE,
    GROWTH_COUNT,
} Growth;

TEST_EACH(only_steady_growth_with_no_ends_is_a_leak, GROWTH_COUNT)
{
    g_auto(Scene) scene = new_scene(LOOK, NULL);
    const Sample *sample = _i == SLEEPS_ONCE
                               ? sleeper(&scene, TICKER)
                               : on_channel(&scene, PARK "main.quote bank.go:74", FLOW_OUT);
    for (unsigned i = 0; i < LOOK; i++) {
        change(&scene, _i == STARTS_AT_ONCE ? 30 : i, 2 + i, sample);
        if (_i == TURNS_OVER && i % 2)
            change(&scene, i, 2 + i / 2, NULL);
        if (_i == IS_SERVED && i % 2)
            change(&scene, i, 2 + i / 2, sleeper(&scene, TICKER));
        if (_i == COMES_WITH_CONNECTIONS)
            change(&scene, i, 1000 + i,
                   goroutine(&scene, PARK "main.serve bank.go:9", .wait = "io",
                             .function = "IO wait"));
    }
    if (_i != PILES_UP) {
        assert_no_finding(finish(&scene), "Leak");
        return;
    }
    assert_finding(
        finish(&scene), 0, "leak", .site = "main.quote bank.go:74",
        .says = {"100 goroutines", "99 more than", "the go statement in main.start, bank.go:72"});
}

TEST_EACH(a_pool_is_idle_unless_another_goroutine_waits_for_it, 3)
{
    g_auto(Scene) scene = new_scene(LOOK, NULL);
    for (uint64_t id = 2; id < 1002; id++)
        change(&scene, 0, id, on_channel(&scene, PARK "main.work bank.go:97", FLOW_IN));
    change(&scene, 0, 1,
           _i == 0
               ? sleeper(&scene, TICKER)
               : on_channel(&scene, PARK "main.main bank.go:150", _i == 1 ? FLOW_IN : FLOW_OUT));
    assert_findings(finish(&scene), _i ? "Cannot tell" : "Idle");
    assert_finding(scene.app, 0, _i ? "unclear" : "idle",
                   .says = {"1,000 goroutines, in main.work, bank.go:97"}, .omits = "runtime.");
}

TEST_EACH(runnable_goroutines_lead_only_if_gomaxprocs_is_the_limit, 3)
{
    g_auto(Scene) scene = new_scene(LOOK, "main.interest bank.go:91");
    ProcessHistory *history = profile_add_process(scene.app->profile, APP_PID);
    history->limits = (CpuLimits){.quota_cpus = _i == 1 ? 1 : 0, .allowed_cpus = 4, .all_cpus = 4};
    g_array_append_vals(history->vitals,
                        (Vitals[]){{0}, {.time_ns = NS_PER_SECOND, .on_cpu_ns = NS_PER_SECOND}}, 2);
    scene.log->max_running = _i == 2 ? 4 : 1;
    for (uint64_t id = 2; id < 5; id++)
        change(&scene, 0, id, goroutine(&scene, "main.interest bank.go:91", .is_queued = true));
    static const char *const titles[] = {"Starved, Hot spot", "Hot spot, Starved", "Hot spot"};
    assert_findings(finish(&scene), titles[_i]);
    if (_i < 2)
        assert_finding(scene.app, (unsigned)_i, "starved",
                       .says = {"3.0 goroutines", "GOMAXPROCS is 1",
                                _i ? "a quota of 1" : "raise GOMAXPROCS"});
}

TEST_EACH(the_collectors_time_is_charged_to_the_line_that_assists, 2)
{
    g_auto(Scene) scene = new_scene(_i ? 90 : 40, MALLOC);
    add_span(scene.app, _i ? 5 : 20, "runtime.gcAssistAlloc runtime/mgc.go:1 < " MALLOC);
    add_span(scene.app, _i ? 5 : 40,
             "runtime.gcDrain runtime/mgc.go:2 < runtime.gcBgMarkWorker runtime/mgc.go:3");
    scene.snapshots = LOOK;
    assert_findings(finish(&scene), _i ? "Hot spot" : "Garbage collection, Hot spot");
    if (!_i)
        assert_finding(scene.app, 0, "gc", .site = "main.archive bank.go:85",
                       .says = {"60% of the CPU time", "are 20% of the CPU time"});
}
