#include "target/core_file.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/range_index.h"
#include "target/error.h"
#include "target/files.h"

enum {
    LARGEST_NOTES = 1024 * 1024 * 1024,
    NAME_SIZE = 16,
};

/* Offsets in the notes. Of the processors known, they differ only by the size of a word. */
typedef struct {
    unsigned status_signal, status_tid, status_registers;
    unsigned info_uid, info_id_size, info_pid, info_name;
    unsigned signal_code, signal_address;
} NoteLayout;

static const NoteLayout layout_32 = {12, 24, 72, 8, 2, 12, 28, 8, 12};
static const NoteLayout layout_64 = {12, 32, 112, 16, 4, 24, 40, 8, 16};

static uint64_t number_at(Code note, size_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset < note.size && size <= note.size - offset)
        memcpy(&number, note.bytes + offset, size);
    return number;
}

static uint64_t word_at(const CoreFile *core, Code note, size_t index)
{
    return number_at(note, index * core->arch->word_size, core->arch->word_size);
}

static void read_status(CoreFile *core, const NoteLayout *layout, Code note)
{
    CoreThread thread = {.tid = (pid_t)number_at(note, layout->status_tid, sizeof(pid_t))};
    if (note.size < layout->status_registers + core->arch->regset_size)
        return;
    memcpy(&thread.regset, note.bytes + layout->status_registers, core->arch->regset_size);
    int signal = (int)number_at(note, layout->status_signal, sizeof(short));
    if (core->threads->len == 0 && signal != SIGSTOP)
        core->signal = signal;
    g_array_append_val(core->threads, thread);
}

static void read_process_info(CoreFile *core, const NoteLayout *layout, Code note)
{
    core->uid = (uid_t)number_at(note, layout->info_uid, layout->info_id_size);
    core->gid =
        (gid_t)number_at(note, layout->info_uid + layout->info_id_size, layout->info_id_size);
    core->pid = (pid_t)number_at(note, layout->info_pid, sizeof(pid_t));
    if (note.size >= layout->info_name + NAME_SIZE)
        memcpy(core->name, note.bytes + layout->info_name, NAME_SIZE);
}

/* A signal that a process sent has no address, and nor has one with the kernel's general code. */
static void read_signal_info(CoreFile *core, const NoteLayout *layout, Code note)
{
    int signal = (int)number_at(note, 0, sizeof(int));
    int code = (int)number_at(note, layout->signal_code, sizeof(int));
    if (core->threads->len > 1 || (signal != SIGSEGV && signal != SIGBUS))
        return;
    core->has_fault_address = code > 0 && code != SI_KERNEL;
    core->fault_address = number_at(note, layout->signal_address, core->arch->word_size);
}

static void read_auxiliary_vector(CoreFile *core, Code note)
{
    for (size_t i = 0; word_at(core, note, i) != AT_NULL; i += 2) {
        if (word_at(core, note, i) == AT_ENTRY)
            core->entry = word_at(core, note, i + 1);
        if (word_at(core, note, i) == AT_SYSINFO_EHDR)
            core->vdso = word_at(core, note, i + 1);
    }
}

/* A count, a page size, the start, end and page of each mapping, and then their paths. */
static void read_mappings(CoreFile *core, Code note)
{
    uint64_t count = MIN(word_at(core, note, 0), note.size), page_size = word_at(core, note, 1);
    Code paths = code_after(note, (2 + 3 * count) * core->arch->word_size);
    for (uint64_t i = 0; i < count && paths.size > 0; i++) {
        size_t length = strnlen((const char *)paths.bytes, paths.size);
        CoreMapping mapping = {word_at(core, note, 2 + 3 * i), word_at(core, note, 3 + 3 * i),
                               word_at(core, note, 4 + 3 * i) * page_size,
                               g_strndup((const char *)paths.bytes, length)};
        g_array_append_val(core->mappings, mapping);
        paths = code_after(paths, length + 1);
    }
}

static void read_note(CoreFile *core, unsigned type, Code note)
{
    const NoteLayout *layout = core->arch->word_size == 4 ? &layout_32 : &layout_64;
    if (type == NT_PRSTATUS)
        read_status(core, layout, note);
    else if (type == NT_PRPSINFO)
        read_process_info(core, layout, note);
    else if (type == NT_SIGINFO)
        read_signal_info(core, layout, note);
    else if (type == NT_AUXV)
        read_auxiliary_vector(core, note);
    else if (type == NT_FILE)
        read_mappings(core, note);
    else if (type == NT_ARM_PAC_MASK)
        core->pointer_mask = ~word_at(core, note, 1);
}

static void read_notes(CoreFile *core, Elf *elf, uint64_t offset, uint64_t size)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)offset, MIN(size, (uint64_t)LARGEST_NOTES), ELF_T_NHDR);
    GElf_Nhdr header;
    size_t name, body;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name, &body)) > 0;) {
        const char *bytes = data->d_buf;
        if (header.n_namesz >= 4 &&
            (memcmp(bytes + name, "CORE", 4) == 0 || memcmp(bytes + name, "LINU", 4) == 0))
            read_note(core, header.n_type,
                      (Code){(const uint8_t *)bytes + body, header.n_descsz, 0});
    }
}

static void read_segments(CoreFile *core, Elf *elf)
{
    size_t count = 0;
    elf_getphdrnum(elf, &count);
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        uint64_t present = MIN(header.p_filesz, core->size - MIN(header.p_offset, core->size));
        core->missing_size += header.p_filesz - present;
        CoreSegment segment = {header.p_vaddr,        header.p_vaddr + header.p_memsz,
                               header.p_offset,       MIN(present, header.p_memsz),
                               header.p_flags & PF_R, header.p_flags & PF_X};
        if (header.p_type == PT_NOTE)
            read_notes(core, elf, header.p_offset, present);
        else if (header.p_type == PT_LOAD && segment.start < segment.end)
            g_array_append_val(core->segments, segment);
    }
    range_index_sort(core->segments);
}

static bool is_compressed(int fd)
{
    static const char *const magics[] = {"\x28\xb5\x2f\xfd", "\x1f\x8b", "\3757zXZ",
                                         "\x04\x22\x4d\x18", "BZh"};
    char start[8] = "";
    for (size_t i = 0; i < G_N_ELEMENTS(magics) && pread(fd, start, sizeof start - 1, 0) > 0; i++)
        if (g_str_has_prefix(start, magics[i]))
            return true;
    return false;
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_core(CoreFile *core, Elf *elf)
{
    GElf_Ehdr header;
    if (is_compressed(core->fd))
        return "is compressed\nUnpack it first, as with `zstd -d`, or `coredumpctl dump -o core`.";
    if (!gelf_getehdr(elf, &header))
        return "is not a core file\nGive a file that the kernel, gcore or `coredumpctl dump` "
               "wrote.";
    if (header.e_type != ET_CORE)
        return "is a program or a library, not a core file\nTry: stackshot core CORE --exe PROGRAM";
    core->arch = arch_for_elf(header.e_machine, header.e_ident[EI_CLASS]);
    if (!core->arch || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return "is from a processor that stackshot cannot unwind\nIt knows x86-64, i386 and "
               "AArch64; try gdb.";
    core->pointer_mask = core->arch->pointer_mask;
    read_segments(core, elf);
    if (core->threads->len == 0)
        return "has no threads in it, so it is cut short or damaged\nCheck `ulimit -c` and the "
               "free space where it was written.";
    if (core->pid <= 0)
        core->pid = g_array_index(core->threads, CoreThread, 0).tid;
    return NULL;
}

static void clear_mapping(void *data)
{
    g_free(((CoreMapping *)data)->path);
}

CoreFile *core_file_open(const char *path, GError **error)
{
    g_autoptr(CoreFile) core = g_new(CoreFile, 1);
    *core = (CoreFile){
        .threads = g_array_new(false, false, sizeof(CoreThread)),
        .segments = g_array_new(false, false, sizeof(CoreSegment)),
        .mappings = g_array_new(false, false, sizeof(CoreMapping)),
        .fd = open_given_file(path, error),
    };
    g_array_set_clear_func(core->mappings, clear_mapping);
    struct stat info;
    if (core->fd < 0)
        return NULL;
    core->size = fstat(core->fd, &info) == 0 ? (uint64_t)info.st_size : 0;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(core->fd, ELF_C_READ, NULL);
    const char *fault = read_core(core, elf);
    elf_end(elf);
    if (fault)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "%s %s", path, fault);
    return fault ? NULL : g_steal_pointer(&core);
}

void core_file_free(CoreFile *core)
{
    g_array_unref(core->threads);
    g_array_unref(core->segments);
    g_array_unref(core->mappings);
    if (core->fd >= 0)
        close(core->fd);
    g_free(core);
}

size_t core_file_read(const CoreFile *core, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const CoreSegment *segment = range_index_find(core->segments, address + done);
        uint64_t skipped = segment ? address + done - segment->start : 0;
        if (!segment || skipped >= segment->present)
            break;
        ssize_t got =
            pread(core->fd, (char *)buffer + done, MIN(size - done, segment->present - skipped),
                  (off_t)(segment->offset + skipped));
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}
