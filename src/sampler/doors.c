#include "sampler/doors.h"

#include <string.h>

#include "heap/allocator.h"

enum {
    LONGEST_INSTRUCTION = 16,
};

/* No machine can grant more, so such a call fails. */
#define LARGEST_REQUEST (UINT64_C(1) << 40)

typedef struct {
    const char *name;
    Request request;
} Known;

static const Known c_doors[] = {
    {"malloc", ASKS_SIZE}, {"calloc", ASKS_COUNT_AND_SIZE}, {"realloc", ASKS_NEW_SIZE}};
/* The usual operator new calls malloc, but an allocator's own does not. */
static const Known cxx_doors[] = {{"_Znwm", ASKS_SIZE}, {"_Znam", ASKS_SIZE}};
static const Known managed_doors[] = {
    {"(wrapper alloc) System.Object:AllocSmall(", ASKS_OBJECT},
    {"(wrapper alloc) System.Object:AllocVector(", ASKS_ARRAY},
    {"(wrapper alloc) System.Object:AllocString(", ASKS_STRING},
};

static void add_door(Doors *doors, const Process *process, Range range, Request request)
{
    if (!range.start || doors->count == MOST_DOORS || doors_contain(doors, range.start))
        return;
    uint8_t bytes[LONGEST_INSTRUCTION];
    Code code = {
        bytes,
        process_read_memory(process, process_live_tid(process), range.start, bytes, sizeof bytes),
        range.start};
    unsigned size = process->arch->instruction_size(code);
    doors->list[doors->count++] = (Door){range, size ? range.start + size : 0, request};
}

static void add_native(Doors *doors, const Process *process, Placement allocator,
                       const char *prefix, Known known)
{
    g_autofree char *name = g_strconcat(prefix, known.name, NULL);
    uint64_t start = allocator_function(allocator, name);
    const Symbol *symbol =
        start ? module_symbol_at(allocator.module, start - allocator.bias) : NULL;
    add_door(doors, process,
             (Range){start, symbol ? allocator.bias + symbol->range.end : start + 1},
             known.request);
}

/* A C program that links jemalloc has its operator new too, and the C++ library for it. */
static bool may_call_new(AddressSpace *space, Placement allocator)
{
    g_autoptr(GArray) modules = address_space_list_modules(space);
    for (unsigned i = 0; i < modules->len; i++) {
        const Module *module = g_array_index(modules, Placement, i).module;
        Code names = elf_file_section_bytes(module_file(module), ".dynstr");
        bool may_call = module == allocator.module
                            ? i == 0
                            : !g_str_has_prefix(module_name(module), "libstdc++") && names.size &&
                                  memmem(names.bytes, names.size, "_Znwm", 5);
        if (may_call)
            return true;
    }
    return false;
}

static Doors find_native(const RuntimeHost *host)
{
    Placement allocator = allocator_find(host->space);
    Doors doors = {.may_grow = !allocator.module};
    if (!allocator.module)
        return doors;
    const char *prefix = allocator_function(allocator, "je_malloc") ? "je_" : "";
    for (size_t i = 0; i < G_N_ELEMENTS(c_doors); i++)
        add_native(&doors, host->process, allocator, prefix, c_doors[i]);
    bool is_glibc = allocator_function(allocator, "__libc_start_main") != 0;
    for (size_t i = 0;
         i < G_N_ELEMENTS(cxx_doors) && !is_glibc && may_call_new(host->space, allocator); i++)
        add_native(&doors, host->process, allocator, "", cxx_doors[i]);
    return doors;
}

static Doors find_managed(Runtimes *runtimes)
{
    Doors doors = {.mono = runtimes_find(runtimes, &mono_runtime)};
    g_autoptr(GPtrArray) methods = runtimes_list_code(runtimes);
    for (size_t k = 0; doors.mono && k < G_N_ELEMENTS(managed_doors); k++) {
        for (unsigned i = 0; i < methods->len; i++) {
            const ManagedCode *method = methods->pdata[i];
            if (g_str_has_prefix(method->name, managed_doors[k].name))
                add_door(&doors, runtimes_host(runtimes)->process, method->range,
                         managed_doors[k].request);
        }
    }
    doors.may_grow = doors.count < G_N_ELEMENTS(managed_doors);
    /* The runtime tries this first for each object that it makes itself. */
    uint64_t start = doors.mono ? mono_function(doors.mono, "sgen_try_alloc_obj_nolock") : 0;
    add_door(&doors, runtimes_host(runtimes)->process, (Range){start, start + 1}, ASKS_OBJECT);
    doors.lacks_runtime = doors.mono && !start;
    return doors;
}

Doors doors_find(const ProcessCode *code)
{
    const RuntimeHost *host = runtimes_host(code->runtimes);
    return mono_is_present(host) ? find_managed(code->runtimes) : find_native(host);
}

static uint64_t argument(const Arch *arch, const Hit *hit, unsigned index)
{
    if (arch->argument_registers)
        return hit->registers.value[arch->argument_registers[index]];
    uint64_t value = 0;
    stack_copy_read(&hit->stack, hit->stack.address + (uint64_t)(index + 1) * arch->word_size,
                    &value, arch->word_size);
    return value;
}

static uint64_t managed_size(const Mono *mono, Request request, uint64_t vtable, uint64_t length)
{
    uint64_t size = length;
    if (request == ASKS_STRING)
        size = mono_string_size(length);
    if (request == ASKS_ARRAY)
        size = MONO_ARRAY_HEADER +
               length * runtime_read(mono->host, mono_word(mono, vtable) + mono->layout.class_sizes,
                                     sizeof(uint32_t));
    return mono_aligned_size(size);
}

uint64_t door_read_request(const Doors *doors, const Door *door, const Arch *arch, const Hit *hit,
                           uint64_t *vtable)
{
    uint64_t first = argument(arch, hit, 0), second = argument(arch, hit, 1), size = first;
    *vtable = doors->mono ? first : 0;
    if (doors->mono)
        size = managed_size(doors->mono, door->request, first, (uint32_t)second);
    else if (door->request == ASKS_NEW_SIZE)
        size = second;
    else if (door->request == ASKS_COUNT_AND_SIZE && !g_uint64_checked_mul(&size, first, second))
        size = 0;
    return size < LARGEST_REQUEST ? size : 0;
}

bool doors_contain(const Doors *doors, uint64_t address)
{
    for (unsigned i = 0; i < doors->count; i++)
        if (address >= doors->list[i].code.start && address < doors->list[i].code.end)
            return true;
    return false;
}
