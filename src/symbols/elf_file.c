#include "symbols/elf_file.h"

#include <dwarf.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process/image_header.h"
#include "process/procfs.h"
#include "profile/paths.h"

enum {
    MAX_COPY_SIZE = 16 * 1024 * 1024,
    MAX_TOTAL_COPY_SIZE = 128 * 1024 * 1024,
};

static void read_segments(ElfFile *file)
{
    size_t count = 0;
    elf_getphdrnum(file->elf, &count);
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            g_array_append_val(file->segments, segment);
        else if (segment.p_type == PT_GNU_EH_FRAME)
            file->eh_frame_hdr = segment.p_vaddr;
        else if (segment.p_type == PT_DYNAMIC)
            file->dynamic = segment;
    }
}

static ElfFile *elf_file_new(Elf *elf, int fd, void *memory)
{
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    file->elf = elf;
    file->fd = fd;
    file->memory = memory;
    file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    GElf_Ehdr header;
    if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
        return NULL;
    file->bytes = (const uint8_t *)elf_rawfile(elf, &file->size);
    if (!file->bytes)
        return NULL;
    file->arch = arch_for_elf(header.e_machine, header.e_ident[EI_CLASS]);
    file->entry = header.e_entry;
    file->build_id = build_id_of(elf);
    read_segments(file);
    return g_steal_pointer(&file);
}

/*
 * Reading a mapped file past its end, after it was truncated, raises SIGBUS. Map a page of zeros
 * there, so that the file reads like any other damaged file.
 */
static void on_bus_error(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

static char *path_of(int fd)
{
    return procfs_read_link("/proc/self/fd/%d", fd);
}

char *elf_file_path(const ElfFile *file)
{
    return path_of(file->fd);
}

/*
 * A build may overwrite a program in place during sampling, so small files are read into memory. A
 * package manager replaces files by renaming, so its files are safe to mmap.
 */
static bool is_worth_copying(int fd, const struct stat *status)
{
    static _Atomic off_t total_copied;
    g_autofree char *path = path_of(fd);
    if (status->st_size > MAX_COPY_SIZE || total_copied > MAX_TOTAL_COPY_SIZE || !path ||
        path_is_packaged(path))
        return false;
    total_copied += status->st_size;
    return true;
}

ElfFile *elf_file_from_fd(int fd)
{
    if (fd < 0)
        return NULL;
    struct stat status = {0};
    fstat(fd, &status);
    bool is_copy = is_worth_copying(fd, &status);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    elf_version(EV_CURRENT);
    ElfFile *file =
        elf_file_new(elf_begin(fd, is_copy ? ELF_C_READ : ELF_C_READ_MMAP_PRIVATE, NULL), fd, NULL);
    if (file) {
        file->is_mapped = !is_copy;
        file->status = status;
    }
    return file;
}

ElfFile *elf_file_reopen(const ElfFile *file)
{
    if (file->is_mapped)
        return elf_file_has_changed(file) ? NULL
                                          : elf_file_from_fd(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
    /* The file may have been written over since it was copied. */
    ElfFile *copy = elf_file_from_memory(g_memdup2(file->bytes, file->size), file->size);
    if (copy) {
        copy->dynamic_bias = file->dynamic_bias;
        copy->status = file->status;
        copy->fd = file->fd < 0 ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    }
    return copy;
}

bool elf_file_has_changed(const ElfFile *file)
{
    struct stat now;
    return file->is_mapped && fstat(file->fd, &now) == 0 &&
           (now.st_size != file->status.st_size ||
            memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}

ElfFile *elf_file_from_memory(void *memory, size_t size)
{
    elf_version(EV_CURRENT);
    return elf_file_new(elf_memory(memory, size), -1, memory);
}

void elf_file_free(ElfFile *file)
{
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_array_unref(file->segments);
    g_free(file->memory);
    g_free(file->build_id);
    g_free(file);
}

Elf_Scn *elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr own_header;
    header = header ? header : &own_header;
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS && header->sh_size &&
            g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

bool elf_file_has_dwarf(const ElfFile *file, const char *suffix)
{
    g_autofree char *plain = g_strconcat(".debug_", suffix, NULL);
    g_autofree char *compressed = g_strconcat(".zdebug_", suffix, NULL);
    return elf_file_section(file, plain, NULL) || elf_file_section(file, compressed, NULL);
}

void elf_file_hide_sections(const ElfFile *file, const char *const *names)
{
    for (; *names; names++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_section(file, *names, &header);
        header.sh_type = SHT_NOBITS;
        if (section)
            gelf_update_shdr(section, &header);
    }
}

/* Up to `size` bytes from that file offset on, which are loaded at `address`. */
static Bytes bytes_at_offset(const ElfFile *file, uint64_t offset, uint64_t size, uint64_t address)
{
    Bytes bytes = bytes_slice(bytes_of(file->bytes, file->size), offset, size);
    bytes.address = address;
    return bytes;
}

Bytes elf_file_section_bytes(const ElfFile *file, const char *name)
{
    GElf_Shdr header;
    if (!elf_file_section(file, name, &header) || header.sh_offset > file->size)
        return (Bytes){0};
    return bytes_at_offset(file, header.sh_offset, header.sh_size, header.sh_addr);
}

static const GElf_Phdr *segment_at(const ElfFile *file, uint64_t address)
{
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

Bytes elf_file_bytes_around(const ElfFile *file, uint64_t address, uint64_t distance)
{
    const GElf_Phdr *segment = segment_at(file, address);
    return segment ? elf_file_bytes(file, address - MIN(distance, address - segment->p_vaddr),
                                    address + distance)
                   : (Bytes){0};
}

Bytes elf_file_constant_bytes(const ElfFile *file, uint64_t address)
{
    const GElf_Phdr *segment = segment_at(file, address);
    return segment && !(segment->p_flags & PF_W) ? elf_file_bytes(file, address, UINT64_MAX)
                                                 : (Bytes){0};
}

Bytes elf_file_bytes(const ElfFile *file, uint64_t start, uint64_t end)
{
    for (unsigned i = 0; start < end && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        Bytes loaded =
            bytes_at_offset(file, segment->p_offset, segment->p_filesz, segment->p_vaddr);
        if (start - segment->p_vaddr < loaded.size)
            return bytes_slice(loaded, start - segment->p_vaddr, end - start);
    }
    return (Bytes){.address = start};
}

bool elf_file_code_address(const ElfFile *file, uint64_t offset, uint64_t size, uint64_t *address)
{
    /* A mapping starts on a page, which may be before the segment does. */
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < offset + size) {
            *address = segment->p_vaddr + offset - segment->p_offset;
            return true;
        }
    }
    return false;
}

/* The start of .eh_frame_hdr, as linkers encode it. Pairs of (function, FDE) offsets follow. */
typedef struct {
    uint8_t version, frame_encoding, count_encoding, table_encoding;
    int32_t eh_frame;
    uint32_t count;
} EhFrameHeader;

static uint64_t indexed_start(Bytes index, size_t entry)
{
    int64_t offset =
        bytes_int(index, sizeof(EhFrameHeader) + entry * 2 * sizeof(int32_t), sizeof(int32_t));
    return index.address + (uint64_t)offset;
}

bool elf_file_indexed_function(const ElfFile *file, uint64_t address, uint64_t *start,
                               uint64_t *next)
{
    Bytes index = elf_file_bytes(file, file->eh_frame_hdr, UINT64_MAX);
    EhFrameHeader header;
    if (!file->eh_frame_hdr || !bytes_read(index, 0, &header, sizeof header))
        return false;
    if (header.version != 1 || (header.frame_encoding & 7) != DW_EH_PE_udata4 ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (index.size - sizeof header) / (2 * sizeof(int32_t)))
        return false;

    size_t low = 0, high = header.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (indexed_start(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    *start = indexed_start(index, low - 1);
    *next = low < header.count ? indexed_start(index, low) : UINT64_MAX;
    return true;
}
