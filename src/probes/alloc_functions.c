#include "probes/alloc_functions.h"

#include "heap/allocator.h"

enum {
    MAX_INSTRUCTION_SIZE = 16,
};

/* A call that asks for more is taken to fail, and counts as 0 bytes. */
#define MAX_REQUEST_SIZE (UINT64_C(1) << 40)

typedef struct {
    const char *name;
    AllocSignature signature;
} KnownFunction;

static const KnownFunction c_functions[] = {
    {"malloc", TAKES_SIZE}, {"calloc", TAKES_COUNT_AND_SIZE}, {"realloc", TAKES_SIZE_SECOND}};
static const KnownFunction aligned_functions[] = {{"posix_memalign", TAKES_SIZE_THIRD},
                                                  {"aligned_alloc", TAKES_SIZE_SECOND},
                                                  {"memalign", TAKES_SIZE_SECOND},
                                                  {"valloc", TAKES_SIZE},
                                                  {"pvalloc", TAKES_SIZE}};
/* operator new and new[]. libstdc++'s call malloc, but a replacement allocator's do not. */
static const KnownFunction cxx_functions[] = {{"_Znwm", TAKES_SIZE},
                                              {"_Znam", TAKES_SIZE},
                                              {"_ZnwmSt11align_val_t", TAKES_SIZE},
                                              {"_ZnamSt11align_val_t", TAKES_SIZE}};

static void add_function(AllocFunctions *functions, const Process *process, Range range,
                         AllocSignature signature)
{
    if (!range.start || functions->count == MAX_ALLOC_FUNCTIONS ||
        alloc_functions_contain(functions, range.start))
        return;
    uint8_t bytes[MAX_INSTRUCTION_SIZE];
    Bytes code = {
        bytes,
        process_read_memory(process, process_live_tid(process), range.start, bytes, sizeof bytes),
        range.start};
    unsigned size = process->arch->instruction_size(code);
    functions->list[functions->count++] =
        (AllocFunction){range, size ? range.start + size : 0, signature};
}

static void add_native(AllocFunctions *functions, const Process *process, Placement allocator,
                       const char *prefix, KnownFunction known)
{
    g_autofree char *name = g_strconcat(prefix, known.name, NULL);
    uint64_t start = allocator_function(allocator, name);
    const Symbol *symbol =
        start ? module_symbol_at(allocator.module, start - allocator.bias) : NULL;
    add_function(functions, process,
                 (Range){start, symbol ? allocator.bias + symbol->range.end : start + 1},
                 known.signature);
}

/* jemalloc defines operator new and loads libstdc++ even in a C program, so look for a caller. */
static bool may_call_new(AddressSpace *space, Placement allocator)
{
    g_autoptr(GArray) modules = address_space_list_modules(space);
    for (unsigned i = 0; i < modules->len; i++) {
        const Module *module = g_array_index(modules, Placement, i).module;
        Bytes names = elf_file_section_bytes(module_file(module), ".dynstr");
        bool may_call = module == allocator.module
                            ? i == 0
                            : !g_str_has_prefix(module_name(module), "libstdc++") &&
                                  bytes_find(names, "_Znwm", 5).size;
        if (may_call)
            return true;
    }
    return false;
}

/* Where the allocator's function `name` first jumps to outside its own code; 0 if nowhere. */
static uint64_t tail_callee(const Arch *arch, Placement allocator, const char *name)
{
    uint64_t start = allocator_function(allocator, name);
    if (!start)
        return 0;
    Bytes code = module_function_code(allocator.module, start - allocator.bias), rest = code;
    for (unsigned size; (size = arch->instruction_size(rest)) > 0; rest = bytes_after(rest, size)) {
        uint64_t target = arch->jump_target(rest);
        if (target && target - code.address >= code.size)
            return allocator.bias + target;
    }
    return 0;
}

/*
 * All of glibc's aligned allocators go through _mid_memalign(alignment, size), so one breakpoint
 * serves for five. It is static: a stripped libc has no symbol for it, and on i386 it does not take
 * its arguments on the stack. Returns 0 if it cannot be used.
 */
static uint64_t find_mid_memalign(const Arch *arch, Placement glibc)
{
    uint64_t start = arch->argument_registers ? tail_callee(arch, glibc, "memalign") : 0;
    return start && start == tail_callee(arch, glibc, "valloc") ? start : 0;
}

static AllocFunctions find_native(const RuntimeHost *host)
{
    Placement allocator = allocator_find(host->space);
    AllocFunctions functions = {.may_grow = !allocator.module};
    if (!allocator.module)
        return functions;
    const char *prefix = allocator_function(allocator, "je_malloc") ? "je_" : "";
    for (size_t i = 0; i < G_N_ELEMENTS(c_functions); i++)
        add_native(&functions, host->process, allocator, prefix, c_functions[i]);
    bool is_glibc = allocator_function(allocator, "__libc_start_main") != 0;
    bool has_own_new = !is_glibc && may_call_new(host->space, allocator);
    for (size_t i = 0; has_own_new && i < G_N_ELEMENTS(cxx_functions); i++)
        add_native(&functions, host->process, allocator, "", cxx_functions[i]);
    uint64_t common = is_glibc ? find_mid_memalign(host->process->arch, allocator) : 0;
    add_function(&functions, host->process, (Range){common, common + 1}, TAKES_SIZE_SECOND);
    for (size_t i = 0; !common && i < G_N_ELEMENTS(aligned_functions); i++)
        add_native(&functions, host->process, allocator, prefix, aligned_functions[i]);
    return functions;
}

static AllocFunctions find_managed(Runtimes *runtimes)
{
    AllocFunctions functions = {.mono = runtimes_find(runtimes, &mono_runtime)};
    const Process *process = runtimes_host(runtimes)->process;
    g_autoptr(GPtrArray) methods = runtimes_list_code(runtimes);
    for (MonoAllocator kind = 0; functions.mono && kind < MONO_ALLOCATOR_COUNT; kind++) {
        for (unsigned i = 0; i < methods->len; i++) {
            const ManagedCode *method = methods->pdata[i];
            if (mono_is_allocator(method, kind))
                add_function(&functions, process, method->range, TAKES_VTABLE + kind);
        }
    }
    functions.may_grow = functions.count < MONO_ALLOCATOR_COUNT;
    uint64_t start = functions.mono ? mono_native_allocator(functions.mono) : 0;
    add_function(&functions, process, (Range){start, start + 1},
                 TAKES_VTABLE + MONO_ALLOCATES_OBJECT);
    functions.lacks_native_allocator = functions.mono && !start;
    return functions;
}

AllocFunctions alloc_functions_find(const ProcessCode *code)
{
    const RuntimeHost *host = runtimes_host(code->runtimes);
    return mono_is_present(host) ? find_managed(code->runtimes) : find_native(host);
}

static uint64_t argument(const Arch *arch, const BreakpointSample *event, unsigned index)
{
    if (arch->argument_registers)
        return event->registers.value[arch->argument_registers[index]];
    uint64_t value = 0;
    stack_copy_read(&event->stack, event->stack.address + (uint64_t)(index + 1) * arch->word_size,
                    &value, arch->word_size);
    return value;
}

uint64_t alloc_function_read_size(const AllocFunctions *functions, const AllocFunction *function,
                                  const Arch *arch, const BreakpointSample *event, uint64_t *vtable)
{
    uint64_t first = argument(arch, event, 0), second = argument(arch, event, 1), size = first;
    *vtable = functions->mono ? first : 0;
    if (functions->mono)
        size = mono_allocation_size(functions->mono,
                                    (MonoAllocator)(function->signature - TAKES_VTABLE), first,
                                    (uint32_t)second);
    else if (function->signature == TAKES_SIZE_SECOND)
        size = second;
    else if (function->signature == TAKES_SIZE_THIRD)
        size = argument(arch, event, 2);
    else if (function->signature == TAKES_COUNT_AND_SIZE &&
             !g_uint64_checked_mul(&size, first, second))
        size = 0;
    return size < MAX_REQUEST_SIZE ? size : 0;
}

bool alloc_functions_contain(const AllocFunctions *functions, uint64_t address)
{
    for (unsigned i = 0; i < functions->count; i++)
        if (address >= functions->list[i].code.start && address < functions->list[i].code.end)
            return true;
    return false;
}
