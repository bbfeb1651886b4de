#include "profile/intern.h"

#include <inttypes.h>

#include "profile/folding.h"

struct Interned {
    GStringChunk *strings;
    GHashTable *functions, *stacks, *objects, *waits, *arguments, *samples, *commands;
    GPtrArray *locations, *requested_callee;
};

static guint mix(guint hash, const void *pointer)
{
    return hash * 31 + (guint)((uintptr_t)pointer >> 3);
}

static guint function_hash(const void *key)
{
    const Function *function = key;
    return mix(mix(0, function->name), function->module);
}

static gboolean function_equal(const void *left, const void *right)
{
    const Function *a = left, *b = right;
    return a->name == b->name && a->module == b->module && a->file == b->file &&
           a->has_symbol == b->has_symbol;
}

static guint stack_hash(const void *key)
{
    const Stack *stack = key;
    return mix(mix(0, stack->location), stack->caller);
}

static gboolean stack_equal(const void *left, const void *right)
{
    const Stack *a = left, *b = right;
    return a->location == b->location && a->caller == b->caller;
}

static guint wait_hash(const void *key)
{
    const Wait *wait = key;
    return mix(mix(wait->kind, wait->object), wait->detail) * 31 + (guint)wait->holders[0].tid;
}

static gboolean wait_equal(const void *left, const void *right)
{
    const Wait *a = left, *b = right;
    bool equal = a->kind == b->kind && a->object == b->object && a->detail == b->detail &&
                 a->function == b->function && a->kernel_function == b->kernel_function &&
                 a->flow == b->flow && a->timed == b->timed && a->is_private == b->is_private &&
                 a->unobtainable == b->unobtainable && a->caused_by_pause == b->caused_by_pause &&
                 a->holder_count == b->holder_count;
    for (unsigned i = 0; equal && i < a->holder_count; i++)
        equal = a->holders[i].pid == b->holders[i].pid && a->holders[i].tid == b->holders[i].tid &&
                a->holders[i].program == b->holders[i].program;
    return equal;
}

static guint sample_hash(const void *key)
{
    const Sample *sample = key;
    return mix(mix(mix(mix(sample->state, sample->stack), sample->wait), sample->thread_name),
               sample->arguments) +
           mix(mix(0, sample->kernel_stack), sample->command);
}

static gboolean sample_equal(const void *left, const void *right)
{
    const Sample *a = left, *b = right;
    return a->thread_name == b->thread_name && a->program == b->program && a->state == b->state &&
           a->command == b->command && a->syscall == b->syscall && a->wait == b->wait &&
           a->stack == b->stack && a->stack_end == b->stack_end &&
           a->kernel_stack == b->kernel_stack && a->collection == b->collection &&
           a->arguments == b->arguments && a->is_empty_poll == b->is_empty_poll &&
           a->is_queued == b->is_queued && a->is_waking == b->is_waking &&
           a->is_superseded == b->is_superseded && a->is_in_same_turn == b->is_in_same_turn;
}

static guint command_hash(const void *key)
{
    return mix(0, ((const CommandLine *)key)->text);
}

static gboolean command_equal(const void *left, const void *right)
{
    const CommandLine *a = left, *b = right;
    return a->program == b->program && a->text == b->text;
}

static void location_free(void *data)
{
    Location *location = data;
    g_array_unref(location->frames);
    g_free(location);
}

Interned *interned_new(void)
{
    Interned *interned = g_new(Interned, 1);
    *interned = (Interned){
        .strings = g_string_chunk_new(4096),
        .functions = g_hash_table_new_full(function_hash, function_equal, g_free, NULL),
        .stacks = g_hash_table_new_full(stack_hash, stack_equal, g_free, NULL),
        .objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .waits = g_hash_table_new_full(wait_hash, wait_equal, g_free, NULL),
        .arguments =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .samples = g_hash_table_new_full(sample_hash, sample_equal, g_free, NULL),
        .commands = g_hash_table_new_full(command_hash, command_equal, g_free, NULL),
        .locations = g_ptr_array_new_with_free_func(location_free),
        .requested_callee = g_ptr_array_new_with_free_func(g_free),
    };
    return interned;
}

void interned_free(Interned *interned)
{
    g_string_chunk_free(interned->strings);
    g_hash_table_unref(interned->functions);
    g_hash_table_unref(interned->stacks);
    g_hash_table_unref(interned->objects);
    g_hash_table_unref(interned->waits);
    g_hash_table_unref(interned->arguments);
    g_hash_table_unref(interned->samples);
    g_hash_table_unref(interned->commands);
    g_ptr_array_unref(interned->locations);
    g_ptr_array_unref(interned->requested_callee);
    g_free(interned);
}

static const void *intern(GHashTable *table, const void *value, size_t size)
{
    void *existing = g_hash_table_lookup(table, value);
    if (!existing) {
        existing = g_memdup2(value, size);
        g_hash_table_add(table, existing);
    }
    return existing;
}

const char *profile_string(Profile *profile, const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(profile->interned->strings, valid);
}

const Function *profile_function(Profile *profile, Function function)
{
    function.name = profile_string(profile, function.name);
    function.module = profile_string(profile, function.module);
    function.file = profile_string(profile, function.file);
    return intern(profile->interned->functions, &function, sizeof function);
}

const Stack *profile_stack(Profile *profile, const Location *location, const Stack *caller)
{
    Stack stack = {location, caller, NULL};
    return intern(profile->interned->stacks, &stack, sizeof stack);
}

WaitObject *profile_wait_object(Profile *profile, const char *identity, const char *name)
{
    WaitObject *object = g_hash_table_lookup(profile->interned->objects, identity);
    if (!object) {
        object = g_new(WaitObject, 1);
        object->name = profile_string(profile, name);
        g_hash_table_insert(profile->interned->objects, g_strdup(identity), object);
    }
    return object;
}

const Wait *profile_wait(Profile *profile, Wait wait)
{
    for (unsigned i = 0; i < MAX_HOLDERS; i++) {
        wait.holders[i] = i < wait.holder_count ? wait.holders[i] : (Holder){0};
        wait.holders[i].program = profile_string(profile, wait.holders[i].program);
    }
    wait.detail = profile_string(profile, wait.detail);
    wait.function = profile_string(profile, wait.function);
    wait.kernel_function = profile_string(profile, wait.kernel_function);
    return intern(profile->interned->waits, &wait, sizeof wait);
}

GBytes *profile_arguments(Profile *profile, const GArray *arguments)
{
    g_autoptr(GBytes) bytes = g_bytes_new(arguments->data, arguments->len * sizeof(Argument));
    if (!g_hash_table_contains(profile->interned->arguments, bytes))
        g_hash_table_add(profile->interned->arguments, g_bytes_ref(bytes));
    return g_hash_table_lookup(profile->interned->arguments, bytes);
}

const Sample *profile_sample(Profile *profile, Sample sample)
{
    sample.thread_name = profile_string(profile, sample.thread_name);
    sample.program = profile_string(profile, sample.program);
    sample.syscall = profile_string(profile, sample.syscall);
    return intern(profile->interned->samples, &sample, sizeof sample);
}

unsigned profile_count_distinct_samples(const Profile *profile)
{
    return g_hash_table_size(profile->interned->samples);
}

GPtrArray *profile_remove_waits(Profile *profile, bool (*is_unwanted)(const Wait *, void *),
                                void *data)
{
    GPtrArray *removed = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) waits = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, profile->interned->waits);
    for (void *wait; g_hash_table_iter_next(&iterator, &wait, NULL);) {
        if (!is_unwanted(wait, data))
            continue;
        g_hash_table_add(waits, wait);
        g_ptr_array_add(removed, wait);
        g_hash_table_iter_steal(&iterator);
    }
    g_hash_table_iter_init(&iterator, profile->interned->samples);
    for (void *sample; g_hash_table_iter_next(&iterator, &sample, NULL);) {
        if (!g_hash_table_contains(waits, ((const Sample *)sample)->wait))
            continue;
        g_ptr_array_add(removed, sample);
        g_hash_table_iter_steal(&iterator);
    }
    return removed;
}

const CommandLine *profile_command(Profile *profile, const char *program, const char *text)
{
    CommandLine command = {.program = profile_string(profile, program),
                           .text = profile_string(profile, text)};
    return intern(profile->interned->commands, &command, sizeof command);
}

static void add_to_siblings(void *command, void *value G_GNUC_UNUSED, void *by_program)
{
    void *program = (void *)((CommandLine *)command)->program;
    if (!g_hash_table_contains(by_program, program))
        g_hash_table_insert(by_program, program, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(by_program, program), command);
}

static bool has_several_processes(const Profile *profile)
{
    Thread *const *threads = (Thread **)profile->threads->pdata;
    for (unsigned i = 1; i < profile->threads->len; i++)
        if (threads[i]->pid != threads[0]->pid)
            return true;
    return false;
}

/* A lone process needs no telling apart, but a title says what it is doing. */
static void shorten_siblings(void *program G_GNUC_UNUSED, void *list, void *profile)
{
    const GPtrArray *siblings = list;
    g_autoptr(GPtrArray) briefs = commands_shorten(siblings);
    bool is_wanted = siblings->len > 1 || has_several_processes(profile);
    for (unsigned i = 0; i < siblings->len; i++) {
        CommandLine *command = siblings->pdata[i];
        const char *brief = briefs->pdata[i];
        command->has_siblings = siblings->len > 1;
        command->brief = brief[0] && (is_wanted || command_is_title(command->text))
                             ? profile_string(profile, brief)
                             : NULL;
    }
}

void profile_shorten_commands(Profile *profile)
{
    g_autoptr(GHashTable) by_program =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_hash_table_foreach(profile->interned->commands, add_to_siblings, by_program);
    g_hash_table_foreach(by_program, shorten_siblings, profile);
}

Location *profile_add_location(Profile *profile, uint64_t address, const char *module,
                               uint64_t module_address, UnwindMethod unwound_by)
{
    Location *location = g_new(Location, 1);
    *location = (Location){
        .address = address,
        .module = profile_string(profile, module),
        .module_address = module_address,
        .unwound_by = unwound_by,
        .frames = g_array_new(false, false, sizeof(Frame)),
    };
    g_ptr_array_add(profile->interned->locations, location);
    return location;
}

void profile_add_frame(Profile *profile, Location *location, Frame frame)
{
    frame.location = location;
    frame.is_foldable = frame_is_inside_interpreter(&frame);
    frame.file = profile_string(profile, frame.file);
    frame.source = profile_string(profile, frame.source);
    g_array_append_val(location->frames, frame);
}

const Function *profile_nameless_function(Profile *profile, const Location *location,
                                          uint64_t start)
{
    g_autofree char *file_name = location->module ? g_path_get_basename(location->module) : NULL;
    g_autofree char *name = file_name ? g_strdup_printf("%s+0x%" PRIx64, file_name, start)
                                      : g_strdup_printf("0x%" PRIx64, location->address);
    return profile_function(profile, (Function){.name = name, .module = location->module});
}

static const Frame *outermost_frame(const Location *location)
{
    return &g_array_index(location->frames, Frame, location->frames->len - 1);
}

static void link_call(void *key, void *value G_GNUC_UNUSED, void *data)
{
    Stack *stack = key;
    Profile *profile = data;
    const char *name = stack->caller ? stack->caller->location->callee : NULL;
    const Function *found = outermost_frame(stack->location)->function;
    /* A runtime's frame follows the interpreter's, but is not what that one's instruction called.
     */
    if (!name || name == found->name || stack->requested_callee ||
        stack->location->unwound_by == UNWOUND_BY_RUNTIME ||
        g_str_equal(found->name, SIGNAL_FRAME_NAME) ||
        found->module == outermost_frame(stack->caller->location)->function->module)
        return;
    Frame *frame = g_new0(Frame, 1);
    frame->location = stack->location;
    /* A C++ function may have ended by jumping into libc. A C function may be interposed. */
    const char *defined_in = strstr(name, "::") && !strstr(found->name, "::")
                                 ? stack->caller->location->callee_module
                                 : NULL;
    frame->function = profile_function(
        profile, (Function){name, defined_in ? defined_in : found->module, NULL, true});
    /* A VM's own C++ function folds away also if it ended by jumping into a library. */
    frame->is_foldable = outermost_frame(stack->location)->is_foldable ||
                         (outermost_frame(stack->caller->location)->is_foldable &&
                          strstr(frame->function->name, "::"));
    g_ptr_array_add(profile->interned->requested_callee, frame);
    stack->requested_callee = frame;
}

void profile_link_calls(Profile *profile)
{
    g_hash_table_foreach(profile->interned->stacks, link_call, profile);
}

void profile_unfold(const Profile *profile)
{
    const Interned *interned = profile->interned;
    for (unsigned i = 0; i < interned->locations->len; i++) {
        const GArray *frames = ((const Location *)interned->locations->pdata[i])->frames;
        for (unsigned f = 0; f < frames->len; f++)
            g_array_index(frames, Frame, f).is_foldable = false;
    }
    for (unsigned i = 0; i < interned->requested_callee->len; i++)
        ((Frame *)interned->requested_callee->pdata[i])->is_foldable = false;
}
