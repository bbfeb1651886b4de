/* The reader of a core file's notes, on files written by hand. */
#include "core/core_file.h"
#include "support/suites.h"

enum {
    PRSTATUS_SIZE = 336, /* on x86-64 */
};

/* Opens a core whose `count` PT_NOTE segments all point at the same NT_PRSTATUS and NT_FILE. */
static CoreFile *open_core(unsigned count)
{
    struct {
        Elf64_Nhdr header;
        char owner[8], status[PRSTATUS_SIZE];
        Elf64_Nhdr file_header;
        char file_owner[8];
        uint64_t files[2 + 3 * 2];
        char paths[8];
    } note = {{sizeof "CORE", PRSTATUS_SIZE, NT_PRSTATUS},
              "CORE",
              "",
              {sizeof "CORE", 72, NT_FILE},
              "CORE",
              {2, 4096, 0x5000, 0x6000, 4, 0x1000, 0x5000, 0},
              "/b\0/a"};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = EM_X86_64,
        .e_phoff = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (uint16_t)count,
    };
    Elf64_Phdr segment = {.p_type = PT_NOTE,
                          .p_offset = sizeof header + count * sizeof segment,
                          .p_filesz = sizeof note};
    g_autoptr(GString) file = g_string_new_len((const char *)&header, sizeof header);
    for (unsigned i = 0; i < count; i++)
        g_string_append_len(file, (const char *)&segment, sizeof segment);
    g_string_append_len(file, (const char *)&note, sizeof note);

    g_autoptr(Scratch) directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "core", NULL);
    ck_assert(g_file_set_contents(path, file->str, (gssize)file->len, NULL));
    CoreFile *core = core_file_open(path, NULL);
    ck_assert_ptr_nonnull(core);
    return core;
}

TEST(notes_that_a_core_lists_many_times_are_read_a_bounded_number_of_times)
{
    g_autoptr(CoreFile) once = open_core(1);
    ck_assert_uint_eq(once->threads->len, 1);
    g_autoptr(CoreFile) often = open_core(5000);
    ck_assert_uint_le(often->threads->len, 4);
}

TEST(files_that_a_core_lists_by_size_are_put_in_order_of_address)
{
    g_autoptr(CoreFile) core = open_core(1);
    ck_assert_uint_eq(core->mappings->len, 2);
    ck_assert_str_eq(g_array_index(core->mappings, CoreMapping, 0).path, "/a");
    ck_assert_uint_eq(g_array_index(core->mappings, CoreMapping, 1).offset, 0x4000);
}
