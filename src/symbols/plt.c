#include "symbols/plt.h"

#include "symbols/demangle.h"

enum {
    USUAL_STUB_SIZE = 16,
    CALL_THROUGH_SLOT_SIZE = 6,
};

static bool find_section(const ElfFile *file, uint64_t address, GElf_Shdr *header)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (elf_file_section(file, names[i], header) && address - header->sh_addr < header->sh_size)
            return true;
    return false;
}

bool plt_holds(const ElfFile *file, uint64_t address)
{
    GElf_Shdr header;
    return find_section(file, address, &header);
}

static const char *dynamic_symbol_name(const ElfFile *file, unsigned index)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = elf_file_section(file, ".dynsym", &header);
    return section && gelf_getsym(elf_getdata(section, NULL), (int)index, &symbol)
               ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
               : NULL;
}

/* The function whose address the loader puts into `slot`. */
static const char *slot_function(const ElfFile *file, const SymbolTable *symbols,
                                 const char *section_name, uint64_t slot)
{
    Elf_Scn *section = elf_file_section(file, section_name, NULL);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        if (relocation.r_offset != slot)
            continue;
        if (GELF_R_SYM(relocation.r_info))
            return dynamic_symbol_name(file, GELF_R_SYM(relocation.r_info));
        /* One that is chosen at start-up has its chooser's address instead. */
        const Symbol *chooser =
            symbols ? symbol_table_find_start(symbols, (uint64_t)relocation.r_addend) : NULL;
        return chooser ? chooser->name : NULL;
    }
    return NULL;
}

static uint64_t find_slot(const ElfFile *file, uint64_t address)
{
    GElf_Shdr header;
    if (!file->arch || !find_section(file, address, &header))
        return 0;
    uint64_t size = header.sh_entsize == USUAL_STUB_SIZE / 2 ? header.sh_entsize : USUAL_STUB_SIZE;
    uint64_t start = address - (address - header.sh_addr) % size;
    Code code = elf_file_bytes(file, start, start + size);
    return code.size ? file->arch->stub_slot(code) : 0;
}

static const char *slot_name(const ElfFile *file, const SymbolTable *symbols, uint64_t slot)
{
    const char *function = slot ? slot_function(file, symbols, ".rela.plt", slot) : NULL;
    return slot && !function ? slot_function(file, symbols, ".rela.dyn", slot) : function;
}

char *plt_stub_name(const ElfFile *file, const SymbolTable *symbols, uint64_t address)
{
    const char *function = slot_name(file, symbols, find_slot(file, address));
    if (!function)
        return g_strdup("<plt>");
    g_autofree char *name = readable_name(function);
    return g_strconcat(name, "@plt", NULL);
}

const char *plt_callee_name(const ElfFile *file, uint64_t return_address)
{
    Code call = elf_file_bytes(file, return_address - CALL_THROUGH_SLOT_SIZE, return_address);
    uint64_t callee;
    if (!file->arch || !call.size || !file->arch->ends_with_call(call, &callee))
        return NULL;
    return slot_name(file, NULL, callee ? find_slot(file, callee) : file->arch->stub_slot(call));
}
