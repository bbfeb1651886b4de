#include "runtimes/jvm/vm_structs.h"

#include "runtimes/read_cache.h"
#include "symbols/stripped_symbols.h"

#define PREFIX "gHotSpotVM"

enum {
    MAX_ENTRIES = 8192, /* a table has about a thousand */
    MAX_NAME_LENGTH = 128,
};

struct VmStructs {
    GHashTable *values;
};

typedef struct {
    Placement library;
    ReadCache *memory;
    GHashTable *exports; /* addresses, by name without the prefix */
} Reader;

static void note_export(const GElf_Sym *symbol, const char *name, void *data)
{
    Reader *reader = data;
    if (symbol->st_shndx != SHN_UNDEF && g_str_has_prefix(name, PREFIX))
        g_hash_table_insert(reader->exports, g_strdup(name + strlen(PREFIX)),
                            GSIZE_TO_POINTER(symbol->st_value + reader->library.bias));
}

static uint64_t exported(const Reader *reader, const char *name)
{
    return read_cache_word(reader->memory,
                           GPOINTER_TO_SIZE(g_hash_table_lookup(reader->exports, name)));
}

static uint64_t column(const Reader *reader, uint64_t entry, const char *offset_name)
{
    return read_cache_word(reader->memory, entry + exported(reader, offset_name));
}

/* The names are constants of the library, so they come from its file. */
static const char *name_in(const Reader *reader, uint64_t entry, const char *offset_name)
{
    uint64_t address = column(reader, entry, offset_name) - reader->library.bias;
    return bytes_string(
        elf_file_bytes(module_file(reader->library.module), address, address + MAX_NAME_LENGTH), 0);
}

static void read_fields(const Reader *reader, GHashTable *values)
{
    uint64_t entry = exported(reader, "Structs");
    for (unsigned i = 0; i < MAX_ENTRIES; i++) {
        const char *type = name_in(reader, entry, "StructEntryTypeNameOffset"),
                   *field = name_in(reader, entry, "StructEntryFieldNameOffset");
        if (!type || !field)
            return;
        bool is_static = (uint32_t)column(reader, entry, "StructEntryIsStaticOffset");
        uint64_t value = column(reader, entry,
                                is_static ? "StructEntryAddressOffset" : "StructEntryOffsetOffset");
        g_hash_table_insert(values, g_strconcat(type, "::", field, NULL), GSIZE_TO_POINTER(value));
        entry += exported(reader, "StructEntryArrayStride");
    }
}

static void read_sizes(const Reader *reader, GHashTable *values)
{
    uint64_t entry = exported(reader, "Types");
    for (unsigned i = 0; i < MAX_ENTRIES; i++) {
        const char *type = name_in(reader, entry, "TypeEntryTypeNameOffset");
        if (!type)
            return;
        g_hash_table_insert(values, g_strdup(type),
                            GSIZE_TO_POINTER(column(reader, entry, "TypeEntrySizeOffset")));
        entry += exported(reader, "TypeEntryArrayStride");
    }
}

VmStructs *vm_structs_read(const RuntimeHost *host, Placement library)
{
    g_autoptr(GHashTable) exports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = {.library = library, .exports = exports};
    if (module_file(library.module))
        list_loaded_symbols(module_file(library.module), note_export, &reader);
    if (!g_hash_table_contains(exports, "Structs"))
        return NULL;
    VmStructs *structs = g_new(VmStructs, 1);
    structs->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reader.memory = read_cache_new(host->process, host->space);
    read_cache_begin(reader.memory, process_live_tid(host->process), NULL);
    read_fields(&reader, structs->values);
    read_sizes(&reader, structs->values);
    read_cache_free(reader.memory);
    return structs;
}

void vm_structs_free(VmStructs *structs)
{
    g_hash_table_unref(structs->values);
    g_free(structs);
}

bool vm_structs_find(const VmStructs *structs, const char *names, uint64_t *value)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++) {
        void *found;
        if (g_hash_table_lookup_extended(structs->values, *name, NULL, &found)) {
            *value = GPOINTER_TO_SIZE(found);
            return true;
        }
    }
    return false;
}
