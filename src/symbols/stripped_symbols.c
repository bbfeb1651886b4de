#include "symbols/stripped_symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    MAX_MINI_DEBUG_INFO_SIZE = 32 * 1024 * 1024,
};

static Elf_Data *data_at(const ElfFile *file, Bytes bytes, Elf_Type type)
{
    return bytes.size ? elf_getdata_rawchunk(file->elf, bytes.data - file->bytes, bytes.size, type)
                      : NULL;
}

/* DT_SYMTAB has no entry for its size, so a table is taken to end where the next one begins. */
static Bytes find_table(const ElfFile *file, Elf_Data *dynamic, int64_t tag)
{
    uint64_t start = 0, end = UINT64_MAX;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
        start = entry.d_tag == tag ? entry.d_un.d_ptr : start;
    /* glibc's loader relocates some d_ptr values in place, and musl's relocates none. */
    uint64_t bias = file->dynamic_bias;
    start -= start >= bias ? bias : 0;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        uint64_t other = entry.d_un.d_ptr - (entry.d_un.d_ptr >= bias ? bias : 0);
        bool is_table = entry.d_tag == DT_STRTAB || entry.d_tag == DT_VERSYM ||
                        entry.d_tag == DT_GNU_HASH || entry.d_tag == DT_HASH;
        if (is_table && other > start)
            end = MIN(end, other);
    }
    return start ? elf_file_bytes(file, start, end) : (Bytes){0};
}

void list_loaded_symbols(const ElfFile *file, SymbolCallback callback, void *data)
{
    uint64_t address = file->dynamic.p_vaddr;
    Elf_Data *dynamic =
        data_at(file, elf_file_bytes(file, address, address + file->dynamic.p_filesz), ELF_T_DYN);
    if (!dynamic)
        return;
    Bytes names = find_table(file, dynamic, DT_STRTAB);
    Elf_Data *symbols = data_at(file, find_table(file, dynamic, DT_SYMTAB), ELF_T_SYM);
    GElf_Sym symbol;
    for (int i = 0; symbols && names.size && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = bytes_string(names, symbol.st_name);
        if (name)
            callback(&symbol, name, data);
    }
}

static int find_no_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
                              const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                              const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                              GElf_Word checksum G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
    return -1;
}

/* libdwfl can decompress the section, which avoids a direct dependency on liblzma. */
void list_mini_debug_symbols(const ElfFile *file, SymbolCallback callback, void *data)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    size_t size = elf_file_section_bytes(file, ".gnu_debugdata").size;
    if (file->fd < 0 || size == 0 || size > MAX_MINI_DEBUG_INFO_SIZE)
        return;
    Dwfl *session = dwfl_begin(&callbacks);
    int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    Dwfl_Module *module = fd >= 0 ? dwfl_report_elf(session, "", "", fd, 0, true) : NULL;
    if (!module && fd >= 0)
        close(fd);
    int count = module ? dwfl_module_getsymtab(module) : 0;
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name)
            callback(&symbol, name, data);
    }
    dwfl_end(session);
}
