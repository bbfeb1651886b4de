#include "symbols/symbol_table.h"

#include <string.h>

#include "symbols/stripped_symbols.h"

enum {
    MAX_ALIASES = 64,
};

struct SymbolTable {
    GArray *symbols;
    GStringChunk *names; /* copies of the names that are passed to add_copy */
};

static bool is_code(Elf *elf, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_value == 0)
        return false;
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    GElf_Shdr section;
    /* Labels in assembly often have no type. */
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) &&
            section.sh_flags & SHF_EXECINSTR);
}

static bool is_variable(const GElf_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

static bool is_of_kind(SymbolKind kind, Elf *elf, const GElf_Sym *entry)
{
    return kind == FUNCTION_SYMBOLS ? is_code(elf, entry) : is_variable(entry);
}

static void add_symbol(GArray *symbols, const GElf_Sym *entry, const char *name)
{
    Symbol symbol = {
        .range = {entry->st_value, entry->st_value + entry->st_size},
        .name = name,
        .is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
        .is_indirect = GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
    };
    if (name && name[0] && name[0] != '$') /* $x and $d are Arm's mapping symbols */
        g_array_append_val(symbols, symbol);
}

static bool add_section(GArray *symbols, SymbolKind kind, const ElfFile *file,
                        const char *section_name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, section_name, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
        if (is_of_kind(kind, file->elf, &entry))
            add_symbol(symbols, &entry, elf_strptr(file->elf, header.sh_link, entry.st_name));
    return data != NULL;
}

typedef struct {
    SymbolTable *table;
    SymbolKind kind;
} LoadContext;

static void add_copy(const GElf_Sym *entry, const char *name, void *data)
{
    const LoadContext *context = data;
    SymbolTable *table = context->table;
    if (is_of_kind(context->kind, NULL, entry))
        add_symbol(table->symbols, entry, g_string_chunk_insert(table->names, name));
}

static void add_file(SymbolTable *table, SymbolKind kind, const ElfFile *file)
{
    LoadContext context = {table, kind};
    if (add_section(table->symbols, kind, file, ".symtab"))
        return;
    if (!add_section(table->symbols, kind, file, ".dynsym"))
        list_loaded_symbols(file, add_copy, &context);
    if (kind == FUNCTION_SYMBOLS)
        list_mini_debug_symbols(file, add_copy, &context);
}

SymbolTable *symbol_table_new(const ElfFile *const *files, SymbolKind kind)
{
    SymbolTable *table = g_new(SymbolTable, 1);
    table->symbols = g_array_new(false, false, sizeof(Symbol));
    table->names = g_string_chunk_new(4096);
    for (; *files; files++)
        add_file(table, kind, *files);
    range_index_sort(table->symbols);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    g_array_unref(table->symbols);
    g_string_chunk_free(table->names);
    g_free(table);
}

/* Prefers `read` to `__read` and `__GI___libc_read`, and `free` to `cfree`. */
static bool is_better_alias(const Symbol *a, const Symbol *b)
{
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    if (a->is_local != b->is_local)
        return b->is_local;
    return strcspn(a->name, "@") < strcspn(b->name, "@");
}

const Symbol *symbol_table_find_start(const SymbolTable *table, uint64_t address)
{
    const Symbol *best = NULL;
    unsigned after = range_index_after(table->symbols, address);
    for (unsigned back = 1; back <= MIN(after, (unsigned)MAX_ALIASES); back++) {
        const Symbol *alias = &g_array_index(table->symbols, Symbol, after - back);
        if (alias->range.start != address)
            break;
        bool has_size = alias->range.end > address;
        bool best_has_size = best && best->range.end > address;
        if (!best || (has_size == best_has_size ? is_better_alias(alias, best) : has_size))
            best = alias;
    }
    return best;
}

const Symbol *symbol_table_find(const SymbolTable *table, uint64_t address)
{
    const Symbol *found = range_index_find(table->symbols, address);
    const Symbol *best = found ? symbol_table_find_start(table, found->range.start) : NULL;
    return best && address < best->range.end ? best : found;
}

const Symbol *symbol_table_find_name(const SymbolTable *table, const char *name)
{
    size_t length = strlen(name);
    for (unsigned i = 0; i < table->symbols->len; i++) {
        const Symbol *symbol = &g_array_index(table->symbols, Symbol, i);
        if (strncmp(symbol->name, name, length) == 0 && strcspn(symbol->name, "@") == length)
            return symbol;
    }
    return NULL;
}

const GArray *symbol_table_list(const SymbolTable *table)
{
    return table->symbols;
}
