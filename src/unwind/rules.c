#include "unwind/rules.h"

#include <dwarf.h>

#include "runtimes/go/places.h"
#include "runtimes/mono/mono.h"

enum {
    MAX_ENTRY_CODE_SIZE = 96,
    MAX_THREAD_START_SIZE = 8,
    MAX_RETURN_DISTANCE = 32 * 1024,
};

typedef struct {
    unsigned number, first_op, op_count;
} RegisterRule;

struct RuleCache {
    GHashTable *rules;
};

static guint rules_hash(const void *key)
{
    const FrameRules *rules = key;
    return (guint)rules->address ^ g_direct_hash(rules->module);
}

static gboolean rules_equal(const void *left, const void *right)
{
    const FrameRules *a = left, *b = right;
    return a->module == b->module && a->address == b->address;
}

static void rules_free(void *data)
{
    FrameRules *rules = data;
    g_array_unref(rules->ops);
    g_array_unref(rules->registers);
    g_free(rules);
}

RuleCache *rule_cache_new(void)
{
    RuleCache *cache = g_new(RuleCache, 1);
    cache->rules = g_hash_table_new_full(rules_hash, rules_equal, rules_free, NULL);
    return cache;
}

void rule_cache_free(RuleCache *cache)
{
    g_hash_table_unref(cache->rules);
    g_free(cache);
}

static void read_register_rule(FrameRules *rules, Dwarf_Frame *frame, unsigned number)
{
    Dwarf_Op space[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, space, &ops, &count) != 0)
        return;
    if (count > 0) {
        RegisterRule rule = {number, rules->ops->len, (unsigned)count};
        g_array_append_val(rules->registers, rule);
        g_array_append_vals(rules->ops, ops, count);
    } else if (number == rules->return_column && ops) { /* "undefined", not "same value" */
        rules->is_root = true;
    }
}

static void read_cfi(FrameRules *rules, const Arch *arch)
{
    g_autofree Dwarf_Frame *frame = module_frame_at(rules->module, rules->address);
    Dwarf_Op *ops;
    size_t count;
    if (!frame || dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame);
    if (return_column < 0 || (unsigned)return_column >= arch->register_count)
        return;
    rules->has_cfi = true;
    rules->return_column = (unsigned)return_column;
    rules->cfa_op_count = (unsigned)count;
    g_array_append_vals(rules->ops, ops, count);
    for (unsigned number = 0; number < arch->register_count; number++)
        read_register_rule(rules, frame, number);
}

/* The dynamic loader's entry point has no CFI that marks it as the outermost frame. */
static bool is_entry_code(Module *module, uint64_t address)
{
    const ElfFile *file = module_file(module);
    return file && module_path(module)[0] != '[' && file->entry &&
           address - file->entry < MAX_ENTRY_CODE_SIZE &&
           module_function_code(module, address).address <= file->entry;
}

static bool starts_thread(const Arch *arch, Module *module, uint64_t address)
{
    const ElfFile *file = module_file(module);
    return file && arch->ends_with_thread_start &&
           arch->ends_with_thread_start(
               elf_file_bytes(file, address + 1 - MAX_THREAD_START_SIZE, address + 1));
}

/* On i386 a coroutine returns into the tail of makecontext, which itself calls nothing. */
static bool ends_coroutine(Module *module, uint64_t address)
{
    const Symbol *symbol = module_symbol_at(module, address);
    return symbol && g_str_equal(symbol->name, "makecontext");
}

/* A signal handler returns to the trampoline's first byte, so `address` may be 1 byte before it. */
static const Trampoline *find_trampoline(const Arch *arch, Module *module, uint64_t address)
{
    const ElfFile *file = module_file(module);
    for (const Trampoline *trampoline = arch->trampolines; file && trampoline->code; trampoline++) {
        Bytes code = elf_file_bytes(file, address - trampoline->max_pc_offset,
                                    address + 1 + trampoline->size);
        if (bytes_find(code, trampoline->code, trampoline->size).size)
            return trampoline;
    }
    return NULL;
}

FrameRules *rule_cache_get(RuleCache *cache, const Arch *arch, Module *module, uint64_t address)
{
    FrameRules key = {.module = module, .address = address};
    FrameRules *rules = g_hash_table_lookup(cache->rules, &key);
    if (rules)
        return rules;
    rules = g_memdup2(&key, sizeof key);
    rules->ops = g_array_new(false, false, sizeof(Dwarf_Op));
    rules->registers = g_array_new(false, false, sizeof(RegisterRule));
    read_cfi(rules, arch);
    /* Mono writes an epilogue's rules with no advance, so they apply just after the prologue. */
    rules->distrusts_cfi = mono_is_precompiled_image(module_name(module));
    if (!rules->has_cfi)
        rules->is_root = is_entry_code(module, address) || starts_thread(arch, module, address) ||
                         ends_coroutine(module, address);
    const Symbol *symbol = module_is_go(module) ? module_symbol_at(module, address) : NULL;
    if (symbol) {
        GoRole role = go_role_of(symbol->name);
        rules->is_root = role == GO_ROOT;
        rules->switches_stacks = go_role_switches_stacks(role);
    }
    rules->trampoline = find_trampoline(arch, module, address);
    rules->is_signal_frame |= rules->trampoline != NULL;
    g_hash_table_add(cache->rules, rules);
    return rules;
}

/* A function's .cold part is listed as a function, but starts with the frame already set up. */
static bool starts_with_frame(const FrameRules *start, const Arch *arch)
{
    if (!start->has_cfi)
        return false;
    const Dwarf_Op *cfa = &g_array_index(start->ops, Dwarf_Op, 0);
    return cfa->atom != DW_OP_bregx || cfa->number != arch->sp ||
           cfa->number2 > (uint64_t)arch->entry_layout.sp_depth;
}

const FrameLayout *rule_cache_layout(RuleCache *cache, const Arch *arch, FrameRules *rules)
{
    if (!rules->traced) {
        Bytes function = module_function_code(rules->module, rules->address);
        rules->has_layout =
            function.size > 0 &&
            !starts_with_frame(rule_cache_get(cache, arch, rules->module, function.address),
                               arch) &&
            arch->trace_frame(function, rules->address, &rules->layout);
        rules->traced = true;
    }
    return rules->has_layout ? &rules->layout : NULL;
}

const FrameLayout *frame_rules_return_layout(FrameRules *rules, const Arch *arch, bool made_call)
{
    const ElfFile *file = module_file(rules->module);
    uint64_t pc = rules->address + made_call;
    if (!rules->traced_to_return && file && arch->trace_return) {
        Bytes code = elf_file_bytes_around(file, pc, MAX_RETURN_DISTANCE);
        FrameLayout *layout = &rules->return_layout;
        /* A function that has made a call has a frame, if only to align the stack. */
        rules->has_return_layout =
            code.size && arch->trace_return(code, pc, layout) &&
            (!made_call || layout->sp_varies || layout->sp_depth > arch->entry_layout.sp_depth);
    }
    rules->traced_to_return = true;
    return rules->has_return_layout ? &rules->return_layout : NULL;
}

/*
 * Whether a register's slot is below the stack pointer. In an epilogue the CFI goes on naming the
 * slots of registers that have been popped, and a perf sample does not copy those.
 */
static bool was_popped(const Machine *machine, const Dwarf_Op *ops, size_t count)
{
    uint64_t slot;
    return expression_compute(machine, ops, count, &slot) == STACK_COMPLETE &&
           machine->registers->value[machine->arch->sp] - slot - 1 < machine->arch->red_zone;
}

StackEnd frame_rules_apply(const FrameRules *rules, Machine machine, Registers *caller)
{
    const Dwarf_Op *ops = &g_array_index(rules->ops, Dwarf_Op, 0);
    StackEnd failure = expression_compute(&machine, ops, rules->cfa_op_count, &machine.cfa);
    if (failure != STACK_COMPLETE)
        return failure;

    /* The Arch says which registers are callee-saved by default, as libdw's own list lacks rbx. */
    *caller = *machine.registers;
    caller->known &= machine.arch->preserved_registers;
    registers_set(caller, machine.arch->sp, machine.cfa);
    for (unsigned i = 0; i < rules->registers->len; i++) {
        const RegisterRule *rule = &g_array_index(rules->registers, RegisterRule, i);
        uint64_t value;
        failure = expression_fetch(&machine, ops + rule->first_op, rule->op_count, &value);
        if (failure == STACK_COMPLETE)
            registers_set(caller, rule->number, value);
        else if (rule->number == rules->return_column)
            return failure;
        else if (!was_popped(&machine, ops + rule->first_op, rule->op_count))
            caller->known &= ~(UINT64_C(1) << rule->number);
    }
    if (!registers_has(caller, rules->return_column))
        return machine.arch->link_register ? STACK_NEEDS_REGISTER : STACK_NO_UNWIND_INFO;
    caller->pc = caller->value[rules->return_column];
    if (machine.arch->link_register && !rules->is_signal_frame) /* the call overwrote it */
        caller->known &= ~(UINT64_C(1) << machine.arch->link_register);
    return STACK_COMPLETE;
}
