#include "symbols/plt.h"

#include "symbols/demangle.h"

enum {
    USUAL_STUB_SIZE = 16,
    CALL_THROUGH_SLOT_SIZE = 6,
    MOST_RELOCATIONS = 65536,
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

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

/* The function whose address the loader puts into `slot`. Linkers list those with names last. */
static const char *slot_function(const ElfFile *file, const SymbolTable *symbols,
                                 const char *section_name, uint64_t slot)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, section_name, &header);
    Elf_Data *data = section && header.sh_entsize ? elf_getdata(section, NULL) : NULL;
    int count = data ? (int)MIN(data->d_size / header.sh_entsize, (size_t)G_MAXINT) : 0;
    GElf_Rela relocation;
    for (int i = MAX(count - MOST_RELOCATIONS, 0);
         i < count && read_relocation(data, i, &relocation); i++) {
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

static uint64_t offset_table_of(const ElfFile *file)
{
    Code table = elf_file_section_bytes(file, ".got.plt");
    return table.size ? table.address : elf_file_section_bytes(file, ".got").address;
}

static uint64_t find_slot(const ElfFile *file, uint64_t address)
{
    GElf_Shdr header;
    if (!file->arch || !find_section(file, address, &header))
        return 0;
    uint64_t size = header.sh_entsize == USUAL_STUB_SIZE / 2 ? header.sh_entsize : USUAL_STUB_SIZE;
    uint64_t start = address - (address - header.sh_addr) % size;
    return file->arch->stub_slot(elf_file_bytes(file, start, start + size), offset_table_of(file));
}

static const char *slot_name(const ElfFile *file, const SymbolTable *symbols, uint64_t slot)
{
    static const char *const sections[] = {".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn"};
    const char *function = NULL;
    for (size_t i = 0; slot && !function && i < G_N_ELEMENTS(sections); i++)
        function = slot_function(file, symbols, sections[i], slot);
    return function;
}

char *plt_stub_name(const ElfFile *file, const SymbolTable *symbols, uint64_t address)
{
    const char *function = slot_name(file, symbols, find_slot(file, address));
    if (!function)
        return g_strdup("<plt>");
    g_autofree char *name = readable_name(function);
    return g_strconcat(name, "@plt", NULL);
}

/* A call goes to a stub's first byte, whatever size the stubs are. */
const char *plt_callee_name(const ElfFile *file, uint64_t return_address)
{
    Code call = elf_file_bytes(file, return_address - CALL_THROUGH_SLOT_SIZE, return_address);
    uint64_t callee;
    if (!file->arch || !call.size || !file->arch->ends_with_call(call, &callee) ||
        (callee && !plt_holds(file, callee)) || (!callee && file->arch->word_size == 4))
        return NULL;
    Code jump = callee ? elf_file_bytes(file, callee, callee + USUAL_STUB_SIZE) : call;
    return slot_name(file, NULL, file->arch->stub_slot(jump, offset_table_of(file)));
}
