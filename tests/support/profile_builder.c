#include "support/profile_builder.h"

#include "profile/java_names.h"

#include <check.h>
#include <string.h>

#define APP_MODULE "/opt/app/app"
#define FRAME_SEPARATOR " < "

ProfileBuilder *builder_new(Origin origin)
{
    ProfileBuilder *builder = g_new(ProfileBuilder, 1);
    *builder = (ProfileBuilder){
        .profile = profile_new(),
        .snapshots = g_array_new(false, false, sizeof(Snapshot)),
        .locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    add_process(builder, APP_PID, "app");
    Profile *profile = builder->profile;
    profile->pid = builder->pid;
    profile->program = builder->program;
    profile->seed = 1;
    profile->origin = origin;
    profile->unit = origin == ORIGIN_CORE || origin == ORIGIN_FOLDED ? UNIT_SAMPLES
                    : origin == ORIGIN_HEAP_SNAPSHOT                 ? UNIT_BYTES
                                                                     : UNIT_NANOSECONDS;
    return builder;
}

void builder_free(ProfileBuilder *builder)
{
    g_clear_pointer(&builder->findings, g_ptr_array_unref);
    g_clear_pointer(&builder->report, report_free);
    g_hash_table_unref(builder->locations);
    g_array_unref(builder->snapshots);
    profile_free(builder->profile);
    g_free(builder);
}

void add_process(ProfileBuilder *builder, pid_t pid, const char *program)
{
    builder->pid = pid;
    builder->program = profile_string(builder->profile, program);
    builder->command = NULL;
}

void set_command(ProfileBuilder *builder, const char *command)
{
    builder->command = command;
}

void add_thread_spec(ProfileBuilder *builder, pid_t tid, ThreadSpec spec)
{
    Profile *profile = builder->profile;
    builder->thread = profile_add_thread(profile, builder->pid, tid);
    builder->thread->part = spec.part;
    builder->thread_name = profile_string(profile, spec.name);
    builder->next_snapshot = spec.start;
    profile->part_count = MAX(profile->part_count, spec.part + 1);
}

/* The parts of a frame's text. Those that it leaves out are NULL, 0 or false. */
typedef struct {
    const char *name, *file, *module, *callee;
    unsigned line;
    bool inlined, guessed;
} FrameSpec;

static const char *matched(Profile *profile, const GMatchInfo *match, const char *group)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    return text && text[0] ? profile_string(profile, text) : NULL;
}

static const char *module_path(Profile *profile, const char *module)
{
    if (!module)
        return APP_MODULE;
    if (g_str_equal(module, "none"))
        return NULL;
    g_autofree char *path = g_strconcat(strchr("/[", module[0]) ? "" : "/usr/lib/", module, NULL);
    return profile_string(profile, path);
}

static FrameSpec parse_frame(Profile *profile, const char *text)
{
    static GRegex *syntax;
    if (!syntax)
        syntax = g_regex_new("^(?<name>.+?)( (?<file>\\S+):(?<line>\\d+))?( in (?<module>.+?))?"
                             "( calls (?<callee>\\S+))?(?<inlined> inlined)?(?<guessed> guessed)?$",
                             0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    ck_assert_msg(g_regex_match(syntax, text, 0, &match), "\"%s\" is not a frame", text);
    const char *line = matched(profile, match, "line");
    return (FrameSpec){
        .name = matched(profile, match, "name"),
        .file = matched(profile, match, "file"),
        .module = module_path(profile, matched(profile, match, "module")),
        .callee = matched(profile, match, "callee"),
        .line = line ? (unsigned)g_ascii_strtoull(line, NULL, 10) : 0,
        .inlined = matched(profile, match, "inlined") != NULL,
        .guessed = matched(profile, match, "guessed") != NULL,
    };
}

static bool is_python(FrameSpec spec)
{
    return spec.file && g_str_has_suffix(spec.file, ".py");
}

static RuntimeKind runtime_of(FrameSpec spec)
{
    const char *file = spec.file ? spec.file : "";
    return is_python(spec)                     ? RUNTIME_PYTHON
           : g_str_has_suffix(file, ".java")   ? RUNTIME_JVM
           : g_str_has_suffix(file, "shop.js") ? RUNTIME_V8
                                               : RUNTIME_NONE;
}

static const char *module_of(FrameSpec spec)
{
    RuntimeKind runtime = runtime_of(spec);
    if (runtime == RUNTIME_JVM || runtime == RUNTIME_V8)
        return runtime == RUNTIME_JVM && java_name_is_library(spec.name) ? JIT_LIBRARY : JIT_CODE;
    return runtime ? spec.file : spec.module;
}

static void add_frame(Profile *profile, Location *location, FrameSpec spec)
{
    const Function *function =
        g_str_has_prefix(spec.name, "0x")
            ? profile_nameless_function(profile, location, g_ascii_strtoull(spec.name, NULL, 16))
            : profile_function(profile,
                               (Function){spec.name,
                                          runtime_of(spec) ? module_of(spec) : location->module,
                                          spec.file, true});
    profile_add_frame(profile, location,
                      (Frame){.function = function,
                              .file = spec.file,
                              .line = spec.line,
                              .inlined = spec.inlined,
                              .runtime = runtime_of(spec)});
}

/* `text` is one real frame, after any that were inlined into it. */
static const Location *location_of(ProfileBuilder *builder, const char *text)
{
    Location *location = g_hash_table_lookup(builder->locations, text);
    if (location)
        return location;
    Profile *profile = builder->profile;
    g_auto(GStrv) frames = g_strsplit(text, FRAME_SEPARATOR, -1);
    FrameSpec real = parse_frame(profile, frames[g_strv_length(frames) - 1]);
    ck_assert_msg(!real.inlined, "\"%s\" is inlined into nothing", text);
    uint64_t address = 0x1000 + 0x10 * (uint64_t)g_hash_table_size(builder->locations);
    location = profile_add_location(profile, address, module_of(real), address,
                                    runtime_of(real) ? UNWOUND_BY_RUNTIME
                                    : real.guessed   ? UNWOUND_BY_SCAN
                                                     : UNWOUND_BY_CFI);
    location->callee = real.callee;
    location->is_approximate = runtime_of(real) && real.guessed;
    for (char **frame = frames; *frame; frame++)
        add_frame(profile, location, parse_frame(profile, *frame));
    g_hash_table_insert(builder->locations, g_strdup(text), location);
    return location;
}

static const Stack *stack_of(ProfileBuilder *builder, const char *text)
{
    if (!text)
        return NULL;
    g_auto(GStrv) locations =
        g_regex_split_simple("(?<! inlined)" FRAME_SEPARATOR, text, G_REGEX_RAW, 0);
    const Stack *stack = NULL;
    for (unsigned i = g_strv_length(locations); i > 0; i--)
        stack = profile_stack(builder->profile, location_of(builder, locations[i - 1]), stack);
    if (strstr(text, " calls "))
        profile_link_calls(builder->profile);
    return stack;
}

static const Stack *kernel_stack_of(ProfileBuilder *builder, const char *text)
{
    g_auto(GStrv) names = g_strsplit(text ? text : "", " ", -1);
    const Stack *stack = NULL;
    for (unsigned i = g_strv_length(names); i > 0; i--)
        stack =
            profile_stack(builder->profile,
                          profile_add_label(builder->profile, names[i - 1], KERNEL_MODULE), stack);
    return stack;
}

static const Wait *wait_of(ProfileBuilder *builder, const SpanSpec *spec)
{
    if (!spec->wait)
        return NULL;
    int kind = enum_names_find(&wait_kinds, spec->wait);
    ck_assert_msg(kind >= 0, "\"%s\" is not a kind of wait", spec->wait);
    Wait wait = {
        .kind = (WaitKind)kind,
        .detail = spec->detail,
        .kernel_function = spec->kernel_function,
        .flow = spec->flow,
        .function = spec->function,
        .timed = spec->timed,
        .is_private = spec->is_private,
        .unobtainable = spec->unobtainable,
        .caused_by_pause = spec->caused_by_pause,
    };
    if (spec->object) {
        g_autofree char *name = g_strndup(spec->object, strcspn(spec->object, "#"));
        wait.object = profile_wait_object(builder->profile, spec->object, name);
    }
    memcpy(wait.holders, spec->holders, sizeof wait.holders);
    if (spec->holder)
        wait.holders[0] = (Holder){builder->pid, spec->holder, builder->program};
    while (wait.holder_count < MAX_HOLDERS && wait.holders[wait.holder_count].pid)
        wait.holder_count++;
    return profile_wait(builder->profile, wait);
}

static const char *usual_syscall(const Wait *wait)
{
    switch (wait->kind) {
    case WAIT_FILE_LOCK:
        return "flock";
    case WAIT_POLL:
        return "epoll_wait";
    case WAIT_ACCEPT:
        return "accept";
    case WAIT_SLEEP:
        return "nanosleep";
    case WAIT_SIGNAL:
        return "pause";
    case WAIT_CHILD:
        return "wait4";
    case WAIT_EVENT:
    case WAIT_FILE:
    case WAIT_PIPE:
    case WAIT_SOCKET:
    case WAIT_IO:
        return wait->flow == FLOW_OUT ? "write" : "read";
    case WAIT_KERNEL:
    case WAIT_FROZEN:
        return NULL;
    default:
        return "futex";
    }
}

const Sample *make_sample_spec(ProfileBuilder *builder, SpanSpec spec)
{
    const Wait *wait = wait_of(builder, &spec);
    const char *command = spec.command ? spec.command : builder->command;
    Sample sample = {
        .thread_name = builder->thread ? builder->thread_name : builder->program,
        .program = builder->program,
        .command = command ? profile_command(builder->profile, builder->program, command) : NULL,
        .state = wait && spec.state == THREAD_RUNNING ? THREAD_SLEEPING : spec.state,
        .syscall = wait && !spec.syscall ? usual_syscall(wait) : spec.syscall,
        .wait = wait,
        .stack = stack_of(builder, spec.stack),
        .stack_end = spec.stack || spec.stack_end ? spec.stack_end : STACK_NOT_STOPPED,
        .kernel_stack = kernel_stack_of(builder, spec.kernel),
        .collection = spec.collection,
        .is_empty_poll = spec.is_empty_poll,
        .is_queued = spec.is_queued,
        .is_superseded = spec.is_superseded,
        .is_waking = spec.is_waking,
        .is_in_same_turn = spec.is_in_same_turn,
    };
    return profile_sample(builder->profile, sample);
}

/* Adds the snapshots up to `index` if they are new. */
static Snapshot *snapshot_at(ProfileBuilder *builder, unsigned index)
{
    GArray *snapshots = builder->snapshots;
    int64_t weight = builder->profile->unit == UNIT_NANOSECONDS ? SNAPSHOT_NS : 1;
    while (snapshots->len <= index)
        g_array_append_vals(
            snapshots, &(Snapshot){.time_ns = snapshots->len * SNAPSHOT_NS, .weight = weight}, 1);
    return &g_array_index(snapshots, Snapshot, index);
}

static void update_snapshot(Snapshot *snapshot, const SpanSpec *spec)
{
    snapshot->weight = spec->weight ? spec->weight : snapshot->weight;
    snapshot->count = spec->count ? spec->count : snapshot->count;
    snapshot->time_ns = spec->time_ns ? spec->time_ns : snapshot->time_ns;
    snapshot->torn |= spec->torn;
    snapshot->estimated |= spec->estimated;
}

/* A lock can change hands while its waiter sleeps on, so a new wait alone is no sign of running. */
static void update_still_since(Thread *thread, Span span, bool wakes)
{
    const Sample *before = span.first > 0 ? thread_sample_at(thread, span.first - 1) : NULL;
    if (wakes || span.sample->state == THREAD_RUNNING)
        thread->last_ran_in = span.first + span.count - 1;
    else if (!before || before->state == THREAD_RUNNING || before->stack != span.sample->stack)
        thread->last_ran_in = span.first;
}

void add_span_spec(ProfileBuilder *builder, unsigned snapshots, SpanSpec spec)
{
    ck_assert_msg(builder->thread && !builder->is_built,
                  "a span must come after add_thread, and before the profile is built");
    if (snapshots == 0)
        return;
    Span span = {builder->next_snapshot, snapshots, make_sample_spec(builder, spec)};
    update_still_since(builder->thread, span, spec.wakes);
    thread_add_span(builder->thread, span);
    for (unsigned i = 0; i < snapshots; i++)
        update_snapshot(snapshot_at(builder, builder->next_snapshot++), &spec);
    int64_t end_ns = snapshot_at(builder, builder->next_snapshot - 1)->time_ns;
    if (spec.asleep > 0)
        g_array_append_vals(builder->thread->sleeps,
                            &((Sleep){end_ns - (int64_t)(spec.asleep * NS_PER_SECOND), end_ns}), 1);
}

void add_allocations_spec(ProfileBuilder *builder, int64_t count, int64_t bytes, SpanSpec spec)
{
    builder->profile->unit = UNIT_BYTES;
    builder->next_snapshot = builder->snapshots->len; /* threads do not share these snapshots */
    spec.count = count;
    spec.weight = bytes;
    add_span_spec(builder, 1, spec);
}

void add_folded(ProfileBuilder *builder, int64_t count, const char *stack)
{
    if (!builder->thread)
        add_thread(builder, 0, "all");
    add_span(builder, 1, stack, .weight = count, .count = count);
}

void add_call_count_spec(ProfileBuilder *builder, const char *entry, CallCount calls)
{
    calls.entry = location_of(builder, entry);
    g_array_append_val(builder->profile->call_counts, calls);
}

Profile *build_profile(ProfileBuilder *builder)
{
    Profile *profile = builder->profile;
    if (builder->is_built)
        return profile;
    builder->is_built = true;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        ck_assert_msg(thread->spans->len > 0, "thread %d has no span", thread->tid);
    }
    for (unsigned i = 0; i < builder->snapshots->len; i++)
        profile_add_snapshot(profile, g_array_index(builder->snapshots, Snapshot, i));
    profile_sort_threads(profile);
    profile_shorten_commands(profile);
    if (!profile->duration_ns && profile->unit == UNIT_NANOSECONDS)
        profile->duration_ns = profile_weight(profile);
    filter_apply_time_window(&builder->options.filter, profile);
    return profile;
}

const Report *build_report(ProfileBuilder *builder)
{
    if (!builder->report)
        builder->report = report_new(build_profile(builder), builder->options);
    return builder->report;
}

const GPtrArray *build_findings(ProfileBuilder *builder)
{
    if (!builder->findings)
        builder->findings = report_findings(build_report(builder));
    return builder->findings;
}

const char *keep_text(GString *text)
{
    g_autofree char *owned = g_string_free(text, false);
    return g_intern_string(owned);
}

void append_item(GString *text, const char *separator, const char *format, ...)
{
    g_string_append(text, text->len > 0 ? separator : "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *frame_as_text(const Frame *frame)
{
    GString *text = g_string_new(frame ? frame->function->name : "none");
    if (frame && frame->line)
        g_string_append_printf(text, " %s:%u", frame->file, frame->line);
    return keep_text(text);
}

const char *numbers_as_text(const GArray *numbers)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < numbers->len; i++)
        append_item(text, " ", "%d", g_array_index(numbers, int, i));
    return keep_text(text);
}

void add_counts(ProfileBuilder *builder, double on_cpu, double queued)
{
    int64_t start = g_array_index(builder->thread->spans, Span, 0).first * SNAPSHOT_NS;
    int64_t end = builder->next_snapshot * SNAPSHOT_NS;
    ThreadCounts counts[] = {{start, 0, 0},
                             {end, (int64_t)(on_cpu * (double)(end - start)),
                              (int64_t)(queued * (double)(end - start))}};
    g_array_append_vals(builder->thread->counts, counts, G_N_ELEMENTS(counts));
}

void add_cpu_samples(ProfileBuilder *builder, unsigned count, const char *stack)
{
    GArray *samples = builder->thread->cpu_samples;
    for (unsigned i = 0; i < count; i++) {
        CpuSample taken = {samples->len * SNAPSHOT_NS, SNAPSHOT_NS, make_sample(builder, stack)};
        g_array_append_val(samples, taken);
    }
}
