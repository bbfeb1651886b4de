#include "symbols/plt.h"

#include "symbols/demangle.h"

enum {
    USUAL_STUB_SIZE = 16,
    MAX_STUB_SIZE = 32, /* with the padding before it */
    CALL_THROUGH_SLOT_SIZE = 6,
    MAX_RELOCATIONS = 65536,
    MAX_NEEDED_VERSIONS = 1024,
};

typedef struct {
    const char *name; /* NULL if it was not found */
    unsigned index;   /* in .dynsym */
} Import;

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

/*
 * Returns the function whose address the loader writes to the GOT entry `slot`. Only the last
 * MAX_RELOCATIONS are searched, since linkers put the relocations that have symbols last.
 */
static Import slot_function(const ElfFile *file, const SymbolTable *symbols,
                            const char *section_name, uint64_t slot)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, section_name, &header);
    Elf_Data *data = section && header.sh_entsize ? elf_getdata(section, NULL) : NULL;
    int count = data ? (int)MIN(data->d_size / header.sh_entsize, (size_t)G_MAXINT) : 0;
    GElf_Rela relocation;
    for (int i = MAX(count - MAX_RELOCATIONS, 0);
         i < count && read_relocation(data, i, &relocation); i++) {
        if (relocation.r_offset != slot)
            continue;
        if (GELF_R_SYM(relocation.r_info))
            return (Import){dynamic_symbol_name(file, GELF_R_SYM(relocation.r_info)),
                            GELF_R_SYM(relocation.r_info)};
        /* An IRELATIVE relocation has no symbol. Its addend is the ifunc resolver's address. */
        const Symbol *resolver =
            symbols ? symbol_table_find_start(symbols, (uint64_t)relocation.r_addend) : NULL;
        return (Import){.name = resolver ? resolver->name : NULL};
    }
    return (Import){0};
}

static uint64_t got_address_of(const ElfFile *file)
{
    Bytes table = elf_file_section_bytes(file, ".got.plt");
    return table.size ? table.address : elf_file_section_bytes(file, ".got").address;
}

static uint64_t find_slot(const ElfFile *file, uint64_t address)
{
    GElf_Shdr header;
    if (!file->arch || !find_section(file, address, &header))
        return 0;
    uint64_t size = header.sh_entsize == USUAL_STUB_SIZE / 2 ? header.sh_entsize : USUAL_STUB_SIZE;
    uint64_t start = address - (address - header.sh_addr) % size;
    if (file->arch->stub_start) {
        start = file->arch->stub_start(elf_file_bytes(file, header.sh_addr, address));
        size = MIN((uint64_t)MAX_STUB_SIZE, header.sh_addr + header.sh_size - start);
    }
    return file->arch->stub_slot(elf_file_bytes(file, start, start + size), got_address_of(file));
}

static Import slot_import(const ElfFile *file, const SymbolTable *symbols, uint64_t slot)
{
    static const char *const sections[] = {".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn"};
    Import function = {0};
    for (size_t i = 0; slot && !function.name && i < G_N_ELEMENTS(sections); i++)
        function = slot_function(file, symbols, sections[i], slot);
    return function;
}

char *plt_stub_name(const ElfFile *file, const SymbolTable *symbols, uint64_t address)
{
    const char *function = slot_import(file, symbols, find_slot(file, address)).name;
    if (!function)
        return g_strdup("<plt>");
    g_autofree char *name = readable_name(function);
    return g_strconcat(name, "@plt", NULL);
}

/* A call targets the first byte of a stub, so the size of the stubs does not matter here. */
static Import callee_import(const ElfFile *file, uint64_t return_address)
{
    Bytes call = elf_file_bytes(file, return_address - CALL_THROUGH_SLOT_SIZE, return_address);
    uint64_t callee;
    if (!file->arch || !call.size || !file->arch->ends_with_call(call, &callee) ||
        (callee && !plt_holds(file, callee)) || (!callee && file->arch->word_size == 4))
        return (Import){0};
    Bytes jump = callee ? elf_file_bytes(file, callee, callee + USUAL_STUB_SIZE) : call;
    return slot_import(file, NULL, file->arch->stub_slot(jump, got_address_of(file)));
}

const char *plt_callee_name(const ElfFile *file, uint64_t return_address)
{
    return callee_import(file, return_address).name;
}

/* .gnu.version_r lists each library that the file needs, and after each the versions from it. */
static const char *library_of_version(const ElfFile *file, unsigned version)
{
    Bytes needs = elf_file_section_bytes(file, ".gnu.version_r");
    size_t library = 0, entry = bytes_u32(needs, offsetof(Elf64_Verneed, vn_aux));
    for (unsigned i = 0; version > VER_NDX_GLOBAL && entry && i < MAX_NEEDED_VERSIONS; i++) {
        if (bytes_uint(needs, entry + offsetof(Elf64_Vernaux, vna_other), sizeof(Elf64_Half)) ==
            version) {
            GElf_Shdr header;
            return elf_file_section(file, ".dynsym", &header)
                       ? elf_strptr(file->elf, header.sh_link,
                                    bytes_u32(needs, library + offsetof(Elf64_Verneed, vn_file)))
                       : NULL;
        }
        uint32_t next = bytes_u32(needs, entry + offsetof(Elf64_Vernaux, vna_next)),
                 next_library = bytes_u32(needs, library + offsetof(Elf64_Verneed, vn_next));
        if (!next && !next_library)
            break;
        library += next ? 0 : next_library;
        entry = next ? entry + next
                     : library + bytes_u32(needs, library + offsetof(Elf64_Verneed, vn_aux));
    }
    return NULL;
}

const char *plt_callee_library(const ElfFile *file, uint64_t return_address)
{
    size_t offset = callee_import(file, return_address).index * sizeof(Elf64_Versym);
    Bytes versions = elf_file_section_bytes(file, ".gnu.version");
    return library_of_version(file, (unsigned)bytes_uint(versions, offset, sizeof(Elf64_Versym)));
}
