#include "symbols/dwarf_file.h"

#include "process/image_header.h"

#define ALT_LINK_SECTION ".gnu_debugaltlink"

enum {
    COMPRESSED_WITH_ZSTD = 2,
};

/* dwarf_begin_elf decompresses every debug section, so the large ones are hidden unless needed. */
static const char *const unused_sections[] = {
    ".debug_macro", ".debug_macinfo", ".debug_pubnames", ".debug_pubtypes", ALT_LINK_SECTION, NULL};
static const char *const argument_sections[] = {".debug_loc", ".debug_loclists", NULL};
static const char *const name_sections[] = {".debug_info",
                                            ".debug_line",
                                            ".debug_str",
                                            ".debug_ranges",
                                            ".debug_rnglists",
                                            ".debug_types",
                                            ".zdebug_info",
                                            ".zdebug_line",
                                            ".zdebug_loc",
                                            ".zdebug_ranges",
                                            NULL};

/* .gnu_debugaltlink holds a path, a NUL and a build ID. */
char *dwarf_file_shared_id(const ElfFile *file)
{
    Bytes link = elf_file_section_bytes(file, ALT_LINK_SECTION);
    Bytes id = bytes_after(link, bytes_text_at(link, 0).size + 1);
    return build_id_text(id.data, (ssize_t)id.size);
}

static const char *shared_name(const ElfFile *file)
{
    return bytes_string(elf_file_section_bytes(file, ALT_LINK_SECTION), 0);
}

ElfFile *dwarf_file_find_shared(const ElfFile *file, const DebugSearch *search)
{
    g_autofree char *id = dwarf_file_shared_id(file);
    g_autofree char *path = elf_file_path(file);
    DebugSearch beside = {search->files, search->options, path ? path : search->path, NULL};
    ElfFile *shared = id ? debug_file_find_shared(&beside, shared_name(file), id) : NULL;
    g_free(beside.rejected);
    return shared;
}

static void open_shared(DwarfFile *dwarf, const ElfFile *file, const DebugSearch *search)
{
    g_autofree char *id = dwarf_file_shared_id(file);
    if (!id)
        return;
    if (!dwarf->shared_file)
        dwarf->shared_file = dwarf_file_find_shared(file, search);
    dwarf->shared =
        dwarf->shared_file ? dwarf_begin_elf(dwarf->shared_file->elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf->shared)
        dwarf->problem =
            g_strdup_printf("keeps part of its debug information in %s, which is missing or of "
                            "another build, so inlined calls may lack names. Install it, or give "
                            "its directory with --debug-dir.",
                            shared_name(file));
}

/* dwarf_begin_elf decompresses what it can, so a section that is left in zstd is unreadable. */
static bool has_unread_zstd(const ElfFile *file)
{
    GElf_Chdr header;
    Elf_Scn *section = elf_file_section(file, ".debug_info", NULL);
    return section && gelf_getchdr(section, &header) && header.ch_type == COMPRESSED_WITH_ZSTD;
}

static char *explain_failure(const ElfFile *file)
{
    if (has_unread_zstd(file))
        return g_strdup(
            "has debug information compressed with zstd, which this elfutils cannot read. Run "
            "`objcopy --decompress-debug-sections` on a copy, and give its directory with "
            "--debug-dir.");
    return g_strdup(
        "has damaged debug information, so its frames have no lines. Build or install it again.");
}

static bool has_units(Dwarf *dwarf)
{
    Dwarf_CU *unit;
    return dwarf && dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) == 0;
}

DwarfFile dwarf_file_open(const ElfFile *file, DebugSearch *search, ElfFile *shared_file)
{
    DwarfFile dwarf = {.shared_file = shared_file};
    if (!elf_file_has_dwarf(file, "info"))
        return dwarf;
    open_shared(&dwarf, file, search);
    elf_file_hide_sections(file, unused_sections);
    if (!search->options->with_arguments)
        elf_file_hide_sections(file, argument_sections);
    dwarf.dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!has_units(dwarf.dwarf)) {
        g_clear_pointer(&dwarf.dwarf, dwarf_end);
        g_free(dwarf.problem);
        dwarf.problem = explain_failure(file);
    } else if (dwarf.shared) {
        dwarf_setalt(dwarf.dwarf, dwarf.shared);
    }
    return dwarf;
}

DwarfFile dwarf_file_open_frames(const ElfFile *file)
{
    DwarfFile dwarf = {.own_copy =
                           elf_file_has_dwarf(file, "frame") ? elf_file_reopen(file) : NULL};
    if (!dwarf.own_copy)
        return dwarf;
    elf_file_hide_sections(dwarf.own_copy, unused_sections);
    elf_file_hide_sections(dwarf.own_copy, argument_sections);
    elf_file_hide_sections(dwarf.own_copy, name_sections);
    dwarf.dwarf = dwarf_begin_elf(dwarf.own_copy->elf, DWARF_C_READ, NULL);
    return dwarf;
}

void dwarf_file_clear(DwarfFile *dwarf)
{
    g_clear_pointer(&dwarf->dwarf, dwarf_end);
    g_clear_pointer(&dwarf->shared, dwarf_end);
    g_clear_pointer(&dwarf->shared_file, elf_file_free);
    g_clear_pointer(&dwarf->own_copy, elf_file_free);
    g_clear_pointer(&dwarf->problem, g_free);
}
