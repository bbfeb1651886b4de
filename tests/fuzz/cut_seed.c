/*
 * cut-seed KIND FILE DIRECTORY: makes small seeds in DIRECTORY from a large file that a real tool
 * wrote. Plain truncation would lose the parts that the parsers read.
 */
#include <elfutils/libdw.h>
#include <gelf.h>
#include <glib.h>

#include "base/bytes.h"

static const char *directory;

/* A seed is named by its checksum, so equal seeds become one file. */
static void save(const GByteArray *seed)
{
    g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, seed->data, seed->len);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
        !g_file_set_contents(path, (const char *)seed->data, seed->len, NULL))
        g_error("cannot write %s", path);
}

static void append(GByteArray *seed, Bytes bytes)
{
    g_byte_array_append(seed, bytes.data, (unsigned)bytes.size);
}

static void put_u32(GByteArray *seed, size_t offset, size_t value)
{
    memcpy(seed->data + offset, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

/* Keeps the headers, and the notes but for the large ones (vector registers, gdb's own). */
static void cut_core(Bytes file, Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr notes;
    if (!gelf_getehdr(elf, &header) || !gelf_getphdr(elf, 0, &notes) || notes.p_type != PT_NOTE)
        g_error("the core does not start with PT_NOTE");
    g_autoptr(GByteArray) seed = g_byte_array_new();
    append(seed, bytes_slice(file, 0, header.e_phoff + header.e_phnum * header.e_phentsize));
    size_t start = seed->len, name, body;
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)notes.p_offset, notes.p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, next; (next = gelf_getnote(data, at, &note, &name, &body)); at = next)
        if (note.n_descsz <= 512 || note.n_type == NT_FILE)
            append(seed, bytes_slice(file, notes.p_offset + at, next - at));
    bool is_64 = header.e_ident[EI_CLASS] == ELFCLASS64;
#define OFFSET_OF(member) (is_64 ? offsetof(Elf64_Phdr, member) : offsetof(Elf32_Phdr, member))
    put_u32(seed, header.e_phoff + OFFSET_OF(p_offset), start);
    put_u32(seed, header.e_phoff + OFFSET_OF(p_filesz), seed->len - start);
    save(seed);
}

/* Keeps the header, and the short records from the first JIT_CODE_DEBUG_INFO on. */
static void cut_jitdump(Bytes file)
{
    enum {
        DEBUG_INFO = 2,
        MAX_RECORD_SIZE = 1024,
        SEED_SIZE = 4096
    };
    g_autoptr(GByteArray) seed = g_byte_array_new();
    size_t size = bytes_u32(file, 8);
    append(seed, bytes_slice(file, 0, size));
    bool has_lines = false;
    for (file = bytes_after(file, size); (size = bytes_u32(file, 4)) && seed->len < SEED_SIZE;
         file = bytes_after(file, size)) {
        has_lines |= bytes_u32(file, 0) == DEBUG_INFO;
        if (has_lines && size <= MAX_RECORD_SIZE)
            append(seed, bytes_slice(file, 0, size));
    }
    if (!has_lines)
        g_error("the jitdump file has no lines");
    save(seed);
}

/* Keeps the first functions of a 64-bit pclntab. Their data is at the start of each subtable. */
static void cut_go_table(Bytes table)
{
    enum {
        COUNT_AT = 8,
        NAMES_AT = 32,
        FUNCTIONS_AT = 64,
        FUNCTIONS = 8,
        SUBTABLE_SIZE = 1024
    };
    g_autoptr(GByteArray) seed = g_byte_array_new();
    append(seed, bytes_slice(table, 0, FUNCTIONS_AT + 8));
    put_u32(seed, COUNT_AT, FUNCTIONS);
    for (size_t field = NAMES_AT; field < FUNCTIONS_AT; field += 8) {
        put_u32(seed, field, seed->len);
        append(seed, bytes_slice(table, bytes_u64(table, field), SUBTABLE_SIZE));
    }
    Bytes index = bytes_after(table, bytes_u64(table, FUNCTIONS_AT));
    size_t start = seed->len;
    put_u32(seed, FUNCTIONS_AT, start);
    append(seed, bytes_slice(index, 0, 8 * (FUNCTIONS + 1)));
    for (size_t i = 0; i < FUNCTIONS; i++) {
        uint32_t record = bytes_u32(index, 8 * i + 4), next = bytes_u32(index, 8 * i + 12);
        put_u32(seed, start + 8 * i + 4, seed->len - start);
        append(seed, bytes_slice(index, record, next - record));
    }
    save(seed);
}

static void save_expression(const Dwarf_Op *ops, size_t count)
{
    g_autoptr(GByteArray) seed = g_byte_array_new();
    g_byte_array_set_size(seed, (unsigned)(count * sizeof *ops));
    memset(seed->data, 0, seed->len); /* the padding too */
    for (size_t i = 0; i < count; i++) {
        Dwarf_Op *op = (Dwarf_Op *)seed->data + i;
        op->atom = ops[i].atom;
        op->number = ops[i].number;
        op->number2 = ops[i].number2;
    }
    save(seed);
}

/* Saves the rules for the CFA and the return address, of every row of a program's .eh_frame. */
static void cut_expressions(Bytes file, Elf *elf)
{
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    for (Dwarf_Addr address = 0, end; address < file.size; address = MAX(end, address + 1)) {
        g_autofree Dwarf_Frame *frame = NULL;
        Dwarf_Op space[3], *ops;
        size_t count;
        end = 0;
        if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
            continue;
        int column = dwarf_frame_info(frame, NULL, &end, NULL);
        if (dwarf_frame_cfa(frame, &ops, &count) == 0 && count > 0)
            save_expression(ops, count);
        if (dwarf_frame_register(frame, column, space, &ops, &count) == 0 && count > 0)
            save_expression(ops, count);
    }
    dwarf_cfi_end(cfi);
}

int main(int argc, char **argv)
{
    g_autofree char *contents = NULL;
    size_t size;
    if (argc != 4 || !g_file_get_contents(argv[2], &contents, &size, NULL))
        g_error("usage: cut-seed core|jitdump|go_table|expression FILE DIRECTORY");
    directory = argv[3];
    Bytes file = bytes_of(contents, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(contents, size);
    if (g_str_equal(argv[1], "core"))
        cut_core(file, elf);
    else if (g_str_equal(argv[1], "jitdump"))
        cut_jitdump(file);
    else if (g_str_equal(argv[1], "go_table"))
        cut_go_table(file);
    else if (g_str_equal(argv[1], "expression"))
        cut_expressions(file, elf);
    else
        g_error("%s is not a kind of seed", argv[1]);
    elf_end(elf);
    return 0;
}
