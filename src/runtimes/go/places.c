#include "runtimes/go/places.h"

#include "runtimes/go/held_locks.h"

#define RUNTIME_PREFIX "runtime."

enum {
    /* With a link register, an injected call first saves that in a frame of this size. */
    INJECTED_FRAME_SIZE = 16,
};

GoRole go_role_of(const char *function)
{
    static const struct {
        const char *name;
        GoRole role;
    } roles[] = {
        {"goexit", GO_ROOT},
        {"mstart", GO_ROOT},
        {"mcall", GO_ROOT},
        {"rt0_go", GO_ROOT},
        {"clone", GO_ROOT},
        {"asyncPreempt", GO_INJECTED},
        {"sigpanic", GO_INJECTED},
        {"goschedImpl", GO_DETACHES},
        {"preemptPark", GO_DETACHES},
        {"sigreturn", GO_SIGNAL_RETURN},
        {"sigreturn__sigaction", GO_SIGNAL_RETURN},
        {"cgocallback", GO_CALLED_BY_C},
        {"systemstack", GO_CALLS_RUNTIME},
        {"asmcgocall", GO_CALLS_C},
        {"nanotime1", GO_CALLS_VDSO},
        {"walltime", GO_CALLS_VDSO},
        {"vgetrandom1", GO_CALLS_VDSO},
        {"morestack", GO_GROWS_STACK},
    };
    /* A symbol of assembly code has this suffix, and its name in the pclntab has none. */
    size_t length = strlen(function) - (g_str_has_suffix(function, ".abi0") ? strlen(".abi0") : 0);
    g_autofree char *name = g_strndup(function, length);
    if (g_str_equal(name, "time.now")) /* assembly on x86-64 */
        return GO_CALLS_VDSO;
    for (size_t i = 0; g_str_has_prefix(name, RUNTIME_PREFIX) && i < G_N_ELEMENTS(roles); i++)
        if (g_str_equal(name + strlen(RUNTIME_PREFIX), roles[i].name))
            return roles[i].role;
    return GO_PLAIN;
}

/* The runtime makes up some return addresses, and those are the entries of functions. */
static GoPlace *place_new(Go *go, uint64_t pc, bool made_call)
{
    ManagedCode *code = go_table_find(go->table, pc);
    if (!code)
        return NULL;
    GoPlace place = {.pc = pc,
                     .address = pc - (made_call && pc != code->range.start),
                     .code = code,
                     .role = go_role_of(code->name)};
    GoFrameSize size = go_table_frame_size(go->table, place.address);
    if (place.role == GO_CALLS_VDSO && !size.writes_sp)
        place.role = GO_PLAIN;
    place.frame_size = size.writes_sp && place.role == GO_PLAIN ? -1 : size.bytes;

    place.may_hold_lock = go_may_hold_lock(go, code, place.address);
    return g_memdup2(&place, sizeof place);
}

const GoPlace *go_place_at(Go *go, uint64_t pc, bool made_call)
{
    void *key = GSIZE_TO_POINTER(pc << 1 | made_call);
    GoPlace *place = g_hash_table_lookup(go->places, key);
    if (!place && (place = place_new(go, pc, made_call)))
        g_hash_table_insert(go->places, key, place);
    return place && place->pc == pc ? place : NULL;
}

static bool read_word(const Arch *arch, const StackCopy *stack, uint64_t address, uint64_t *word)
{
    *word = 0;
    return stack_copy_read(stack, address, word, arch->word_size);
}

StackEnd go_find_caller(const Arch *arch, const GoPlace *place, const StackCopy *stack,
                        const Registers *registers, Registers *caller)
{
    if (place->frame_size < 0)
        return STACK_NO_UNWIND_INFO;
    uint64_t sp = registers->value[arch->sp], top = sp + (uint64_t)place->frame_size, pc, link;
    bool is_in_register = arch->link_register && place->frame_size == 0;
    if (is_in_register && !registers_has(registers, arch->link_register))
        return STACK_NEEDS_REGISTER;
    if (is_in_register)
        pc = registers->value[arch->link_register];
    else if (!read_word(arch, stack, arch->link_register ? sp : top, &pc))
        return STACK_OUTSIDE_COPY;
    caller->known = 0;
    caller->pc = pc;
    if (!arch->link_register) {
        top += arch->word_size;
    } else if (place->role == GO_INJECTED) {
        if (read_word(arch, stack, top, &link))
            registers_set(caller, arch->link_register, link);
        top += INJECTED_FRAME_SIZE;
    }
    registers_set(caller, arch->sp, top);
    return STACK_COMPLETE;
}
