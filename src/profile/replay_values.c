/* Reads the records that define a recording's locations, stacks, waits and samples. */
#include "profile/recorder.h"
#include "profile/replay_state.h"

enum {
    MAX_INLINED_CALLS = 512,
};

bool replay_look_up(const GPtrArray *table, const json_t *number, const void **value)
{
    uint64_t index = (uint64_t)json_integer_value(number);
    *value = json_is_integer(number) && index < table->len ? table->pdata[index] : NULL;
    return *value || json_is_null(number);
}

int replay_value_named(Replay *replay, const EnumNames *names, const char *what, const char *name)
{
    int value = enum_names_find(names, name);
    if (value < 0 && name && !replay->unknown)
        replay->unknown = g_strdup_printf("%s \"%.40s\"", what, name);
    return value;
}

void replay_note_newer(Profile *profile)
{
    profile_add_note(profile, "The recording is from " REPLAY_NEWER
                              ", and details that this one does not know are left out.");
}

int replay_detail_named(Profile *profile, const EnumNames *names, const char *name)
{
    int value = enum_names_find(names, name);
    if (value < 0 && name)
        replay_note_newer(profile);
    return MAX(value, 0);
}

static const char *text_at(const json_t *record, size_t index)
{
    return json_string_value(json_array_get(record, index));
}

static const char *text_named(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool read_location(Replay *replay, json_t *record)
{
    int method =
        replay_value_named(replay, &unwind_methods, "way of unwinding", text_at(record, 4));
    if (!text_at(record, 1) || !text_at(record, 3) || method < 0)
        return false;
    Location *location = profile_add_location(
        replay->profile, g_ascii_strtoull(text_at(record, 1), NULL, 16), text_at(record, 2),
        g_ascii_strtoull(text_at(record, 3), NULL, 16), (UnwindMethod)method);
    location->may_hold_lock = json_is_true(json_array_get(record, 5));
    location->is_approximate = json_is_true(json_array_get(record, 6));
    const Function *function =
        profile_nameless_function(replay->profile, location, location->module_address);
    profile_add_frame(replay->profile, location, (Frame){.function = function});
    g_ptr_array_add(replay->locations, location);
    return true;
}

static bool read_frames(Replay *replay, json_t *record)
{
    const void *found;
    const json_t *frames = json_array_get(record, 2);
    size_t count = json_array_size(frames);
    if (!replay_look_up(replay->locations, json_array_get(record, 1), &found) || !found ||
        count == 0 || count > MAX_INLINED_CALLS)
        return false;
    Location *location = (Location *)found;
    location->callee = profile_string(replay->profile, text_at(record, 3));
    location->callee_module = profile_string(replay->profile, text_at(record, 4));
    g_array_set_size(location->frames, 0);
    for (size_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(frames, i);
        const char *module = text_named(entry, "module");
        Function function = {text_named(entry, "function"), module ? module : location->module,
                             text_named(entry, "defined_in"),
                             json_is_true(json_object_get(entry, "named"))};
        if (!function.name)
            return false;
        Frame frame = {
            .function = profile_function(replay->profile, function),
            .file = text_named(entry, "file"),
            .source = text_named(entry, "source"),
            .line = (unsigned)json_integer_value(json_object_get(entry, "line")),
            .inlined = i + 1 < count,
            .runtime = (RuntimeKind)replay_detail_named(replay->profile, &runtime_kinds,
                                                        text_named(entry, "runtime")),
        };
        profile_add_frame(replay->profile, location, frame);
    }
    return true;
}

static bool read_stack(Replay *replay, json_t *record)
{
    const void *stack, *location;
    const json_t *caller = json_array_get(record, 1);
    if (!replay_look_up(replay->stacks, caller, &stack))
        return false;
    unsigned depth =
        stack ? g_array_index(replay->depths, unsigned, json_integer_value(caller)) : 0;
    for (size_t i = 2; i < json_array_size(record); i++) {
        if (!replay_look_up(replay->locations, json_array_get(record, i), &location) || !location ||
            ++depth > MAX_STACK_DEPTH)
            return false;
        stack = profile_stack(replay->profile, location, stack);
        g_ptr_array_add(replay->stacks, (void *)stack);
        g_array_append_val(replay->depths, depth);
    }
    return true;
}

static bool read_object(Replay *replay, json_t *record)
{
    g_autofree char *identity = g_strdup_printf("%u %u", replay->first_part, replay->objects->len);
    if (text_at(record, 1))
        g_ptr_array_add(replay->objects,
                        profile_wait_object(replay->profile, identity, text_at(record, 1)));
    return text_at(record, 1);
}

static bool read_name(Replay *replay, json_t *record)
{
    const void *object;
    if (!replay_look_up(replay->objects, json_array_get(record, 1), &object) || !object ||
        !text_at(record, 2))
        return false;
    ((WaitObject *)object)->name = profile_string(replay->profile, text_at(record, 2));
    return true;
}

static bool read_holders(Wait *wait, const json_t *list)
{
    wait->holder_count = (unsigned)MIN(json_array_size(list), (size_t)MAX_HOLDERS);
    for (unsigned i = 0; i < wait->holder_count; i++) {
        Holder *holder = &wait->holders[i];
        if (json_unpack(json_array_get(list, i), "[i, i, s]", &holder->pid, &holder->tid,
                        &holder->program) != 0)
            return false;
    }
    return true;
}

static bool read_wait(Replay *replay, json_t *record)
{
    const json_t *fields = json_array_get(record, 1);
    int kind = replay_value_named(replay, &wait_kinds, "kind of wait", text_named(fields, "kind"));
    uint64_t flow = (uint64_t)json_integer_value(json_object_get(fields, "flow"));
    const void *object;
    if (kind < 0 || flow > FLOW_OUT ||
        !replay_look_up(replay->objects, json_object_get(fields, "object"), &object))
        return false;
    Wait wait = {
        .kind = (WaitKind)kind,
        .object = object,
        .detail = text_named(fields, "detail"),
        .kernel_function = text_named(fields, "kernel_function"),
        .flow = (Flow)flow,
        .timed = json_is_true(json_object_get(fields, "timed")),
        .function = text_named(fields, "function"),
        .is_private = json_is_true(json_object_get(fields, "private")),
        .unobtainable = json_is_true(json_object_get(fields, "hopeless")),
        .caused_by_pause = json_is_true(json_object_get(fields, "provoked")),
    };
    if (!read_holders(&wait, json_object_get(fields, "holders")) ||
        (wait.unobtainable && (!wait.detail || wait.holder_count)))
        return false;
    g_ptr_array_add(replay->waits, (void *)profile_wait(replay->profile, wait));
    return true;
}

static bool read_command(Replay *replay, json_t *record)
{
    const char *program = text_at(record, 1), *text = text_at(record, 2);
    if (!program || !text)
        return false;
    if (!replay->profile->without_commands)
        g_ptr_array_add(replay->commands, (void *)profile_command(replay->profile, program, text));
    return true;
}

static bool read_arguments(Profile *profile, const json_t *list, Sample *sample)
{
    if (!json_is_array(list))
        return true;
    g_autoptr(GArray) arguments = g_array_new(false, false, sizeof(Argument));
    for (size_t i = 0; i < json_array_size(list); i++) {
        Argument argument;
        if (json_unpack(json_array_get(list, i), "[i, i, s, s]", &argument.depth, &argument.call,
                        &argument.name, &argument.value) != 0 ||
            argument.call >= MAX_INLINED_CALLS)
            return false;
        argument.name = profile_string(profile, argument.name);
        argument.value = profile_string(profile, argument.value);
        g_array_append_val(arguments, argument);
    }
    sample->arguments = profile_arguments(profile, arguments);
    return true;
}

static bool read_sample(Replay *replay, json_t *record)
{
    const void *stack, *wait;
    int state = replay_value_named(replay, &thread_states, "thread state", text_at(record, 5)),
        end = replay_value_named(replay, &stack_ends, "end of a stack", text_at(record, 7));
    if (!replay_look_up(replay->stacks, json_array_get(record, 1), &stack) ||
        !replay_look_up(replay->waits, json_array_get(record, 2), &wait) || !text_at(record, 3) ||
        !text_at(record, 4) || state < 0 || end < 0 || (wait && state == THREAD_RUNNING))
        return false;
    Sample sample = {
        .thread_name = text_at(record, 3),
        .program = text_at(record, 4),
        .state = (ThreadState)state,
        .syscall = text_at(record, 6),
        .wait = wait,
        .stack = stack,
        .stack_end = (StackEnd)end,
        .collection =
            (Collection)replay_detail_named(replay->profile, &collections, text_at(record, 10)),
        .is_empty_poll = json_is_true(json_array_get(record, 8)),
    };
    const json_t *kernel_number = json_array_get(record, 11);
    const void *kernel_stack = NULL;
    if (kernel_number && !replay_look_up(replay->stacks, kernel_number, &kernel_stack))
        return false;
    sample.kernel_stack = kernel_stack;
    const json_t *command_number = json_array_get(record, 13);
    const void *command = NULL;
    if (command_number && !replay->profile->without_commands &&
        !replay_look_up(replay->commands, command_number, &command))
        return false;
    sample.command = command;
    json_int_t flags = state == THREAD_RUNNING ? json_integer_value(json_array_get(record, 12)) : 0;
    sample.is_queued = flags & RECORDING_QUEUED;
    sample.is_superseded = flags & RECORDING_SUPERSEDED;
    sample.is_waking = flags & RECORDING_WAKING;
    sample.is_in_same_turn = flags & RECORDING_SAME_TURN;
    if (!read_arguments(replay->profile, json_array_get(record, 9), &sample))
        return false;
    g_ptr_array_add(replay->samples, (void *)profile_sample(replay->profile, sample));
    return true;
}

bool replay_definition(Replay *replay, const char *tag, json_t *record)
{
    static const struct {
        const char *tag;
        bool (*read)(Replay *replay, json_t *record);
    } readers[] = {
        {"sample", read_sample}, {"stack", read_stack},     {"location", read_location},
        {"frames", read_frames}, {"wait", read_wait},       {"object", read_object},
        {"name", read_name},     {"command", read_command},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (g_str_equal(tag, readers[i].tag))
            return readers[i].read(replay, record);
    return true;
}
