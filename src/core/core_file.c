#include "core/core_file.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/range_index.h"
#include "process/files.h"
#include "process/procfs.h"

enum {
    MAX_NOTES_SIZE = 1024 * 1024 * 1024,
    /* Real cores have one. A damaged core may list the same notes thousands of times. */
    MAX_NOTE_SEGMENTS = 4,
    NAME_SIZE = 16,
};

/*
 * Offsets in struct elf_prstatus, struct elf_prpsinfo and siginfo_t. Among the supported CPUs, they
 * depend only on the word size.
 */
typedef struct {
    unsigned status_signal, status_tid, status_registers;
    unsigned info_uid, info_id_size, info_pid, info_name;
    unsigned signal_code, signal_address;
} NoteLayout;

static const NoteLayout layout_32 = {12, 24, 72, 8, 2, 12, 28, 8, 12};
static const NoteLayout layout_64 = {12, 32, 112, 16, 4, 24, 40, 8, 16};

static uint64_t word_at(const CoreFile *core, Bytes note, size_t index)
{
    return bytes_uint(note, index * core->arch->word_size, core->arch->word_size);
}

static void read_status(CoreFile *core, const NoteLayout *layout, Bytes note)
{
    CoreThread thread = {.tid = (pid_t)bytes_uint(note, layout->status_tid, sizeof(pid_t))};
    if (!bytes_read(note, layout->status_registers, &thread.regset, core->arch->regset_size))
        return;
    int signal = (int)bytes_uint(note, layout->status_signal, sizeof(short));
    if (core->threads->len == 0 && signal != SIGSTOP)
        core->signal = signal;
    g_array_append_val(core->threads, thread);
}

static void read_process_info(CoreFile *core, const NoteLayout *layout, Bytes note)
{
    core->uid = (uid_t)bytes_uint(note, layout->info_uid, layout->info_id_size);
    core->gid =
        (gid_t)bytes_uint(note, layout->info_uid + layout->info_id_size, layout->info_id_size);
    core->pid = (pid_t)bytes_uint(note, layout->info_pid, sizeof(pid_t));
    core->memory->is_forked = word_at(core, note, 1) & TASK_FLAG_FORKED_WITHOUT_EXEC; /* pr_flag */
    bytes_read(note, layout->info_name, core->name, NAME_SIZE);
}

/* si_addr is not set if a process sent the signal (si_code <= 0), or if si_code is SI_KERNEL. */
static void read_signal_info(CoreFile *core, const NoteLayout *layout, Bytes note)
{
    int signal = (int)bytes_uint(note, 0, sizeof(int));
    int code = (int)bytes_uint(note, layout->signal_code, sizeof(int));
    if (core->threads->len > 1 || (signal != SIGSEGV && signal != SIGBUS))
        return;
    core->has_fault_address = code > 0 && code != SI_KERNEL;
    core->fault_address = bytes_uint(note, layout->signal_address, core->arch->word_size);
}

static void read_auxiliary_vector(CoreFile *core, Bytes note)
{
    for (size_t i = 0; word_at(core, note, i) != AT_NULL; i += 2) {
        if (word_at(core, note, i) == AT_ENTRY)
            core->entry = word_at(core, note, i + 1);
        if (word_at(core, note, i) == AT_SYSINFO_EHDR)
            core->vdso = word_at(core, note, i + 1);
    }
}

/* NT_FILE has a count, a page size, each mapping's start, end and file page, and then the paths. */
static void read_mappings(CoreFile *core, Bytes note)
{
    uint64_t count = MIN(word_at(core, note, 0), note.size), page_size = word_at(core, note, 1);
    Bytes paths = bytes_after(note, (2 + 3 * count) * core->arch->word_size);
    for (uint64_t i = 0; i < count && paths.size > 0; i++) {
        size_t length = bytes_text_at(paths, 0).size;
        CoreMapping mapping = {word_at(core, note, 2 + 3 * i), word_at(core, note, 3 + 3 * i),
                               word_at(core, note, 4 + 3 * i) * page_size,
                               g_strndup((const char *)paths.data, length)};
        g_array_append_val(core->mappings, mapping);
        paths = bytes_after(paths, length + 1);
    }
    /* Linux 6.12 and 6.13, and later ones with core_sort_vma, list them by size. */
    range_index_sort(core->mappings);
}

static void read_note(CoreFile *core, unsigned type, Bytes note)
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
        elf_getdata_rawchunk(elf, (int64_t)offset, MIN(size, (uint64_t)MAX_NOTES_SIZE), ELF_T_NHDR);
    GElf_Nhdr header;
    size_t name, body;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name, &body)) > 0;) {
        Bytes notes = bytes_of(data->d_buf, data->d_size);
        Bytes owner = bytes_slice(notes, name, header.n_namesz);
        if (bytes_match(owner, 0, "CORE", 4) || bytes_match(owner, 0, "LINU", 4))
            read_note(core, header.n_type, bytes_slice(notes, body, header.n_descsz));
    }
}

static void read_segments(CoreFile *core, Elf *elf)
{
    size_t count = 0, note_segments = 0;
    elf_getphdrnum(elf, &count);
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        uint64_t present = MIN(header.p_filesz, core->size - MIN(header.p_offset, core->size));
        core->memory->missing_size += header.p_filesz - present;
        DumpSegment segment = {header.p_vaddr,        header.p_vaddr + header.p_memsz,
                               header.p_offset,       MIN(present, header.p_memsz),
                               header.p_flags & PF_R, header.p_flags & PF_X};
        if (header.p_type == PT_NOTE && note_segments++ < MAX_NOTE_SEGMENTS)
            read_notes(core, elf, header.p_offset, present);
        else if (header.p_type == PT_LOAD && segment.start < segment.end)
            g_array_append_val(core->memory->segments, segment);
    }
    range_index_sort(core->memory->segments);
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
    if (is_compressed(core->memory->fd))
        return "is compressed\nUnpack it first, as with `zstd -d`, or `coredumpctl dump -o core`.";
    if (!gelf_getehdr(elf, &header))
        return "is not a core file\nGive a file that the kernel, gcore or `coredumpctl dump` "
               "wrote.";
    if (header.e_type != ET_CORE)
        return "is a program or a library, not a core file\nTry: stackshot core CORE --exe PROGRAM";
    core->arch = arch_for_elf(header.e_machine, header.e_ident[EI_CLASS]);
    if (!core->arch || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return "is from a CPU that stackshot cannot unwind\nIt knows x86-64, i386 and "
               "AArch64; try gdb.";
    core->pointer_mask = core->arch->pointer_mask;
    read_segments(core, elf);
    if (core->threads->len == 0)
        return "has no threads in it, so it is cut short or damaged\nCheck `ulimit -c` and the "
               "free space where it was written.";
    core->memory->by_signal = core->signal != 0;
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
        .mappings = g_array_new(false, false, sizeof(CoreMapping)),
        .memory = memory_dump_new(open_given_file(path, error)),
    };
    g_array_set_clear_func(core->mappings, clear_mapping);
    struct stat info;
    if (core->memory->fd < 0)
        return NULL;
    core->size = fstat(core->memory->fd, &info) == 0 ? (uint64_t)info.st_size : 0;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(core->memory->fd, ELF_C_READ, NULL);
    const char *problem = read_core(core, elf);
    elf_end(elf);
    if (problem)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "%s %s", path, problem);
    return problem ? NULL : g_steal_pointer(&core);
}

void core_file_free(CoreFile *core)
{
    g_array_unref(core->threads);
    g_array_unref(core->mappings);
    g_clear_pointer(&core->memory, memory_dump_free);
    g_free(core);
}
