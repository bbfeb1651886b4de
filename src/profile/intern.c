#include "profile/intern.h"

#include <inttypes.h>

struct Interned {
    GStringChunk *strings;
    GHashTable *functions, *stacks, *objects, *waits, *arguments, *samples;
    GPtrArray *locations, *asked_for;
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
                 a->kernel_function == b->kernel_function && a->flow == b->flow &&
                 a->timed == b->timed && a->hopeless == b->hopeless && a->provoked == b->provoked &&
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
               sample->arguments);
}

static gboolean sample_equal(const void *left, const void *right)
{
    const Sample *a = left, *b = right;
    return a->thread_name == b->thread_name && a->program == b->program && a->state == b->state &&
           a->syscall == b->syscall && a->wait == b->wait && a->stack == b->stack &&
           a->stack_end == b->stack_end && a->collection == b->collection &&
           a->arguments == b->arguments && a->polled_in_vain == b->polled_in_vain;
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
        .locations = g_ptr_array_new_with_free_func(location_free),
        .asked_for = g_ptr_array_new_with_free_func(g_free),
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
    g_ptr_array_unref(interned->locations);
    g_ptr_array_unref(interned->asked_for);
    g_free(interned);
}

static const void *intern(GHashTable *set, const void *value, size_t size)
{
    void *known = g_hash_table_lookup(set, value);
    if (!known) {
        known = g_memdup2(value, size);
        g_hash_table_add(set, known);
    }
    return known;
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
    for (unsigned i = 0; i < MOST_HOLDERS; i++) {
        wait.holders[i] = i < wait.holder_count ? wait.holders[i] : (Holder){0};
        wait.holders[i].program = profile_string(profile, wait.holders[i].program);
    }
    wait.detail = profile_string(profile, wait.detail);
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

static const Function *outermost_function(const Location *location)
{
    return g_array_index(location->frames, Frame, location->frames->len - 1).function;
}

static void link_call(void *key, void *value G_GNUC_UNUSED, void *data)
{
    Stack *stack = key;
    Profile *profile = data;
    const char *name = stack->caller ? stack->caller->location->callee : NULL;
    const Function *found = outermost_function(stack->location);
    if (!name || name == found->name || stack->asked_for ||
        g_str_equal(found->name, SIGNAL_FRAME_NAME) ||
        found->module == outermost_function(stack->caller->location)->module)
        return;
    Frame *frame = g_new0(Frame, 1);
    frame->location = stack->location;
    frame->function = profile_function(profile, (Function){name, found->module, NULL, true});
    g_ptr_array_add(profile->interned->asked_for, frame);
    stack->asked_for = frame;
}

void profile_link_calls(Profile *profile)
{
    g_hash_table_foreach(profile->interned->stacks, link_call, profile);
}
