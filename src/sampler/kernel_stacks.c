#include "sampler/kernel_stacks.h"

#include "process/process.h"
#include "symbols/kernel_symbols.h"

typedef struct {
    uint64_t address;
    Location *location;
} Unnamed;

struct KernelStacks {
    Profile *profile;
    bool may_read_symbols;
    KernelSymbols *symbols; /* NULL until a sample needs them */
    GHashTable *by_name;    /* Location */
    GHashTable *by_text;    /* Stack, by the text of /proc/TID/stack */
    GArray *unnamed;        /* Unnamed: met before the symbols were ready */
};

KernelStacks *kernel_stacks_new(Profile *profile, bool may_read_symbols)
{
    KernelStacks *stacks = g_new(KernelStacks, 1);
    *stacks = (KernelStacks){
        .profile = profile,
        .may_read_symbols = may_read_symbols,
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .unnamed = g_array_new(false, false, sizeof(Unnamed)),
    };
    return stacks;
}

void kernel_stacks_free(KernelStacks *stacks)
{
    g_clear_pointer(&stacks->symbols, kernel_symbols_free);
    g_hash_table_unref(stacks->by_name);
    g_hash_table_unref(stacks->by_text);
    g_array_unref(stacks->unnamed);
    g_free(stacks);
}

static Location *add_location(const KernelStacks *stacks)
{
    return profile_add_location(stacks->profile, 0, KERNEL_MODULE, 0, UNWOUND_BY_KERNEL);
}

/* `name` is NULL if it is unknown. */
static void add_frame(const KernelStacks *stacks, Location *location, const char *name)
{
    Function function = {name ? name : KERNEL_MODULE, KERNEL_MODULE, NULL, name != NULL};
    profile_add_frame(stacks->profile, location,
                      (Frame){.function = profile_function(stacks->profile, function)});
}

static const Location *named_location(KernelStacks *stacks, const char *name)
{
    const char *key = name ? name : "";
    Location *location = g_hash_table_lookup(stacks->by_name, key);
    if (!location) {
        location = add_location(stacks);
        add_frame(stacks, location, name);
        g_hash_table_insert(stacks->by_name, g_strdup(key), location);
    }
    return location;
}

/* Each line is as "[<0>] do_nanosleep+0x6b/0x170", innermost first. */
static const Stack *intern_text(KernelStacks *stacks, const char *text)
{
    const Stack *stack = g_hash_table_lookup(stacks->by_text, text);
    if (stack)
        return stack;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (unsigned i = g_strv_length(lines); i-- > 0;) {
        char *name = strchr(lines[i], ' ');
        if (!name++)
            continue;
        name[strcspn(name, ".+")] = '\0';
        stack = profile_stack(
            stacks->profile, named_location(stacks, g_ascii_isdigit(name[0]) ? NULL : name), stack);
    }
    g_hash_table_insert(stacks->by_text, g_strdup(text), (void *)stack);
    return stack;
}

/* All but the first are return addresses, which may lie just past the end of their function. */
static uint64_t address_at(const GArray *addresses, unsigned index)
{
    return g_array_index(addresses, uint64_t, index) - (index > 0);
}

static bool has_symbols(KernelStacks *stacks)
{
    if (!stacks->symbols)
        stacks->symbols = kernel_symbols_new("/proc/kallsyms");
    return kernel_symbols_are_ready(stacks->symbols);
}

static const Location *location_at(KernelStacks *stacks, uint64_t address)
{
    if (has_symbols(stacks))
        return named_location(stacks, kernel_symbols_find(stacks->symbols, address));
    Unnamed unnamed = {address, add_location(stacks)};
    g_array_append_val(stacks->unnamed, unnamed);
    return unnamed.location;
}

const Stack *kernel_stacks_intern(KernelStacks *stacks, const Task *task)
{
    if (task->kernel_stack_text)
        return intern_text(stacks, task->kernel_stack_text);
    const GArray *addresses = stacks->may_read_symbols ? task->kernel_addresses : NULL;
    const Stack *stack = NULL;
    for (unsigned i = addresses ? addresses->len : 0; i-- > 0;)
        stack =
            profile_stack(stacks->profile, location_at(stacks, address_at(addresses, i)), stack);
    return stack;
}

/* A call's entry is named as __x64_sys_write. That may jump on to ksys_write or __do_sys_write. */
long kernel_stacks_find_syscall(KernelStacks *stacks, const Task *task)
{
    const GArray *addresses = stacks->may_read_symbols ? task->kernel_addresses : NULL;
    for (unsigned i = addresses && has_symbols(stacks) ? addresses->len : 0; i-- > 0;) {
        const char *function = kernel_symbols_find(stacks->symbols, address_at(addresses, i));
        const char *mark = function ? strstr(function, "sys_") : NULL;
        long number =
            mark ? arch_syscall_number(task->process->arch, mark + strlen("sys_")) : NO_SYSCALL;
        if (number != NO_SYSCALL)
            return number;
    }
    return NO_SYSCALL;
}

void kernel_stacks_name(KernelStacks *stacks, Recorder *recorder, bool may_wait)
{
    if (!stacks->symbols || !(may_wait || kernel_symbols_are_ready(stacks->symbols)))
        return;
    for (unsigned i = 0; i < stacks->unnamed->len; i++) {
        const Unnamed *unnamed = &g_array_index(stacks->unnamed, Unnamed, i);
        add_frame(stacks, unnamed->location,
                  kernel_symbols_find(stacks->symbols, unnamed->address));
        if (recorder)
            recorder_name_location(recorder, unnamed->location, unnamed->location);
    }
    g_array_set_size(stacks->unnamed, 0);
    if (kernel_symbols_are_hidden(stacks->symbols))
        profile_add_note(stacks->profile,
                         "The kernel hides its addresses, so the kernel frames of running threads "
                         "have no names. Run as root, with kernel.kptr_restrict at 1 or 0.");
}
