#include "symbols/address_space.h"

#include <inttypes.h>

#include "symbols/mapped_file.h"

enum {
    MAX_MAPPINGS_AFTER_CODE = 8,
};

struct ModuleSet {
    const SymbolOptions *options;
    GHashTable *by_identity;
    const ModuleSet *lender; /* may be NULL */
};

struct AddressSpace {
    ModuleSet *modules;
    Process *process;
    unsigned map_version;
    GHashTable *placements; /* by Mapping */
};

ModuleSet *module_set_new(const SymbolOptions *options)
{
    ModuleSet *modules = g_new0(ModuleSet, 1);
    modules->options = options;
    modules->by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_free);
    return modules;
}

void module_set_free(ModuleSet *modules)
{
    g_hash_table_unref(modules->by_identity);
    g_free(modules);
}

void module_set_borrow(ModuleSet *modules, const ModuleSet *lender)
{
    modules->lender = lender;
}

const Module *module_set_find_library(const ModuleSet *modules, const char *soname)
{
    GHashTableIter iterator;
    void *module;
    g_hash_table_iter_init(&iterator, modules->by_identity);
    while (g_hash_table_iter_next(&iterator, NULL, &module))
        if (g_str_has_prefix(module_name(module), soname) &&
            strchr(".", module_name(module)[strlen(soname)]))
            return module;
    return modules->lender ? module_set_find_library(modules->lender, soname) : NULL;
}

AddressSpace *address_space_new(ModuleSet *modules, Process *process)
{
    AddressSpace *space = g_new(AddressSpace, 1);
    *space = (AddressSpace){modules, process, process->map_version,
                            g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return space;
}

void address_space_free(AddressSpace *space)
{
    g_hash_table_unref(space->placements);
    g_free(space);
}

static Module *find_module(AddressSpace *space, const Mapping *mapping)
{
    /* A rebuilt file often gets the same inode number, so the key includes a hash of its header. */
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_MD5, mapping->header, IMAGE_HEADER_SIZE);
    g_autofree char *identity =
        g_strdup_printf("%" PRIx64 ":%" PRIx64 ":%s", mapping->device, mapping->inode, digest);
    Module *module = g_hash_table_lookup(space->modules->by_identity, identity);
    if (!module && space->modules->lender)
        module = g_hash_table_lookup(space->modules->lender->by_identity, identity);
    if (module)
        return module;

    const Process *process = space->process;
    char *problem = NULL;
    ElfFile *file = mapped_file_open(process, mapping, &problem);
    g_autofree char *path = mapped_file_path(mapping);
    module = module_new(path, file, process->files, space->modules->options);
    module_set_problem(module, problem);
    g_hash_table_insert(space->modules->by_identity, g_steal_pointer(&identity), module);
    return module;
}

/* A part of a file may be mapped again far from the rest, as V8 does with its builtins. */
static const Mapping *with_header(const MemoryMap *map, const Mapping *part)
{
    for (unsigned i = 0; !part->header && part->path[0] == '/' && i < map->mappings->len; i++) {
        const Mapping *other = &g_array_index(map->mappings, Mapping, i);
        if (other->header && other->inode == part->inode && g_str_equal(other->path, part->path))
            return other;
    }
    return part;
}

static Placement place_mapping(AddressSpace *space, const Mapping *mapping)
{
    Placement placement = {.executable = true};
    const Mapping *image = with_header(space->process->map, mapping);
    if (!image->header)
        return placement;
    placement.module = find_module(space, image);
    placement.bias = image->header_address;
    const ElfFile *file = module_file(placement.module);
    uint64_t address;
    if (file &&
        elf_file_code_address(file, mapping->offset, mapping->end - mapping->start, &address))
        placement.bias = mapping->start - address;
    return placement;
}

static const Mapping *find_code_mapping(const Process *process, uint64_t address)
{
    const Mapping *mapping = memory_map_find(process->map, address);
    return mapping && mapping->executable ? mapping : NULL;
}

Placement address_space_place(AddressSpace *space, uint64_t address)
{
    Process *process = space->process;
    const Mapping *mapping = find_code_mapping(process, address);
    if (!mapping && process_reread_map(process))
        mapping = find_code_mapping(process, address);
    if (!mapping)
        return (Placement){0};

    if (space->map_version != process->map_version)
        g_hash_table_remove_all(space->placements);
    space->map_version = process->map_version;
    Placement *placement = g_hash_table_lookup(space->placements, mapping);
    if (!placement) {
        placement = g_new(Placement, 1);
        *placement = place_mapping(space, mapping);
        g_hash_table_insert(space->placements, (void *)mapping, placement);
    }
    return *placement;
}

GArray *address_space_list_modules(AddressSpace *space)
{
    GArray *list = g_array_new(false, false, sizeof(Placement));
    const GArray *mappings = space->process->map->mappings;
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        Placement placement =
            mapping->header ? address_space_place(space, mapping->start) : (Placement){0};
        if (placement.module && module_file(placement.module) &&
            (list->len == 0 ||
             g_array_index(list, Placement, list->len - 1).module != placement.module))
            g_array_append_val(list, placement);
    }
    return list;
}

static bool is_in_load_segment(const ElfFile *file, uint64_t address)
{
    for (unsigned i = 0; file && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* A module's data follows its code, and .bss is anonymous memory, so search back for the code. */
Placement address_space_place_data(AddressSpace *space, uint64_t address)
{
    const GArray *mappings = space->process->map->mappings;
    unsigned after = range_index_after(mappings, address);
    for (unsigned back = 1; back <= MIN(after, (unsigned)MAX_MAPPINGS_AFTER_CODE); back++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, after - back);
        if (!mapping->executable || !mapping->header)
            continue;
        Placement code = address_space_place(space, mapping->start);
        return is_in_load_segment(module_file(code.module), address - code.bias) ? code
                                                                                 : (Placement){0};
    }
    return (Placement){0};
}

Bytes address_space_constants(AddressSpace *space, uint64_t address)
{
    Placement placement = address_space_place_data(space, address);
    const GArray *mappings = space->process->map->mappings;
    /* Some linkers put constants before the code. */
    for (unsigned i = range_index_after(mappings, address), ahead = 0;
         !placement.module && i < mappings->len && ahead < MAX_MAPPINGS_AFTER_CODE; i++, ahead++)
        if (g_array_index(mappings, Mapping, i).header)
            placement = address_space_place(space, g_array_index(mappings, Mapping, i).start);
    const ElfFile *file = placement.module ? module_file(placement.module) : NULL;
    return file ? elf_file_constant_bytes(file, address - placement.bias) : (Bytes){0};
}
