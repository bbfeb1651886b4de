#include "process/process.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "process/access.h"
#include "process/freezer.h"
#include "process/memory.h"
#include "process/task_kernel.h"

/* Code in anonymous memory has no ELF header to show a change, so a map also expires by age. */
#define MAX_MAP_AGE_NS NS_PER_SECOND

static Task *task_at(const Process *process, unsigned index)
{
    return process->tasks->pdata[index];
}

Task *process_add_task(Process *process, pid_t tid)
{
    if (g_hash_table_contains(process->tids, GINT_TO_POINTER(tid)))
        return NULL;
    Task *task = task_new(process, tid);
    g_hash_table_insert(process->tids, GINT_TO_POINTER(tid), task);
    g_ptr_array_add(process->tasks, task);
    return task;
}

size_t process_read_memory(const Process *process, pid_t tid, uint64_t address, void *buffer,
                           size_t size)
{
    return process->dump ? memory_dump_read(process->dump, address, buffer, size)
                         : memory_read(tid, address, buffer, size);
}

static void release_task_dir(const Process *process, int fd)
{
    if (fd >= 0 && fd != process->task_dir)
        close(fd);
}

/* Returns a descriptor of /proc/PID/task, to be passed to release_task_dir. */
static int acquire_task_dir(const Process *process)
{
    if (process->task_dir >= 0)
        return process->task_dir;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process->pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void list_tasks(Process *process, int task_dir)
{
    struct dirent64 entries[64];
    lseek(task_dir, 0, SEEK_SET);
    for (ssize_t size; (size = getdents64(task_dir, entries, sizeof entries)) > 0;) {
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + offset);
            if (g_ascii_isdigit(entry->d_name[0]))
                process_add_task(process, (pid_t)g_ascii_strtoll(entry->d_name, NULL, 10));
            offset += entry->d_reclen;
        }
    }
}

/* The directory's link count is two more than the number of threads, and is quick to read. */
static bool has_unknown_threads(const Process *process, int task_dir)
{
    unsigned known = 0;
    for (unsigned i = 0; i < process->tasks->len; i++)
        known += task_at(process, i)->status != TASK_GONE;
    struct stat info;
    return fstat(task_dir, &info) == 0 && info.st_nlink != known + 2;
}

unsigned process_find_new_tasks(Process *process)
{
    unsigned before = process->tasks->len;
    int task_dir = acquire_task_dir(process);
    if (has_unknown_threads(process, task_dir))
        list_tasks(process, task_dir);
    release_task_dir(process, task_dir);
    return process->tasks->len - before;
}

const char *process_name(const Process *process)
{
    return task_at(process, 0)->name;
}

pid_t process_live_tid(const Process *process)
{
    for (unsigned i = 0; i < process->tasks->len; i++)
        if (task_is_alive(task_at(process, i)))
            return task_at(process, i)->tid;
    return 0;
}

Task *process_task(const Process *process, pid_t tid)
{
    return g_hash_table_lookup(process->tids, GINT_TO_POINTER(tid));
}

Task *process_find_task(const Process *process, pid_t inner_tid)
{
    if (process->namespace_depth == 0)
        return process_task(process, inner_tid);
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = task_at(process, i);
        if (!task->inner_tid)
            task->inner_tid = procfs_inner_id(task->tid, "NSpid", process->namespace_depth);
        if (task->inner_tid == inner_tid)
            return task;
    }
    return NULL;
}

/* An emulator maps programs for another CPU, but the vDSO is always for the CPU in use. */
static const uint8_t *header_for_arch(const MemoryMap *map)
{
    for (unsigned i = map->mappings->len; i-- > 0;) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        if (mapping->header && g_str_equal(mapping->path, "[vdso]"))
            return mapping->header;
    }
    return map->headers;
}

/* Returns false if the map has no ELF image, as in the middle of an exec. */
static bool read_arch(const MemoryMap *map, const Arch **arch)
{
    if (map->header_ranges->len == 0)
        return false;
    /* The fields used here have the same offsets in ELFCLASS32 and ELFCLASS64. */
    Elf32_Ehdr header;
    bytes_read(bytes_of(header_for_arch(map), IMAGE_HEADER_SIZE), 0, &header, sizeof header);
    *arch = arch_for_elf(header.e_machine, header.e_ident[EI_CLASS]);
    return true;
}

/* Keeps the old map if none can be read: the stacks of a process that just exited need it. */
static bool read_map(Process *process, GError **error)
{
    for (unsigned i = 0; i < process->tasks->len; i++) {
        const Task *task = task_at(process, i);
        g_autoptr(MemoryMap) map = task_is_alive(task) ? memory_map_read(task->tid) : NULL;
        const Arch *arch;
        if (!map || !read_arch(map, &arch))
            continue;
        if (!arch) {
            g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                        "process %d is of a kind that stackshot cannot unwind\nIt knows x86-64, "
                        "i386 and AArch64; try gdb.",
                        process->pid);
            return false;
        }
        memory_map_free(process->map);
        process->map = g_steal_pointer(&map);
        process->arch = arch;
        process->pointer_mask =
            arch->signs_pointers ? memory_map_address_mask(process->map) : arch->pointer_mask;
        process->map_version++;
        process->map_read_at = clock_now();
        break;
    }
    return true;
}

static void refresh_file_view(Process *process)
{
    FileView *files = file_view_new(process_live_tid(process));
    if (!files)
        return;
    g_clear_pointer(&process->files, file_view_unref);
    process->files = files;
}

/* A thread that is running has run at least once, and one that has slept has switched. */
static RunCountSource find_run_counts(void)
{
    g_autofree char *schedstat = procfs_read("/proc/self/schedstat");
    if (schedstat && schedstat[0] && !g_str_has_prefix(schedstat, "0 0 0"))
        return RUN_COUNTS_SCHEDSTAT;
    g_usleep(1);
    g_autofree char *status = procfs_read("/proc/thread-self/status");
    return procfs_number(status, "voluntary_ctxt_switches") > 0 ? RUN_COUNTS_SWITCHES
                                                                : RUN_COUNTS_NONE;
}

static Process *process_new_empty(pid_t pid, const Arch *arch, MemoryMap *map)
{
    Process *process = g_new(Process, 1);
    static unsigned last_serial;
    *process = (Process){
        .pid = pid,
        .serial = ++last_serial,
        .arch = arch,
        .tasks = g_ptr_array_new_with_free_func((GDestroyNotify)task_free),
        .map = map,
        .task_dir = -1,
        .pidfd = -1,
        .tids = g_hash_table_new(NULL, NULL),
    };
    return process;
}

Process *process_new_dumped(pid_t pid, const Arch *arch, MemoryDump *dump, MemoryMap *map,
                            FileView *files)
{
    Process *process = process_new_empty(pid, arch, map);
    process->dump = dump;
    process->files = files;
    process->checked_freezer = true;
    return process;
}

Process *process_new(pid_t pid, GError **error)
{
    Process *process = process_new_empty(pid, arch_native(), memory_map_parse(NULL));
    process->run_counts = find_run_counts();
    process->namespace_depth = procfs_namespace_depth(pid);
    process_add_task(process, pid);
    int task_dir = acquire_task_dir(process);
    list_tasks(process, task_dir);
    process->task_dir = procfs_may_keep(task_dir) ? task_dir : -1;
    release_task_dir(process, task_dir);
    g_autoptr(GArray) tids = g_array_new(false, false, sizeof(pid_t));
    for (unsigned i = 0; i < process->tasks->len; i++)
        g_array_append_val(tids, task_at(process, i)->tid);

    pid_t live_tid = access_check(pid, tids, error);
    if (live_tid) {
        process->files = file_view_new(live_tid);
        if (!process->files)
            access_set_no_such_process(pid, error);
    }
    if (!process->files || !read_map(process, error))
        g_clear_pointer(&process, process_free);
    return process;
}

void process_free(Process *process)
{
    if (process->user_data)
        process->free_user_data(process->user_data);
    g_ptr_array_unref(process->tasks);
    g_hash_table_unref(process->tids);
    memory_map_free(process->map);
    g_clear_pointer(&process->dump, memory_dump_free);
    g_clear_pointer(&process->files, file_view_unref);
    if (process->task_dir >= 0)
        close(process->task_dir);
    if (process->pidfd >= 0)
        close(process->pidfd);
    g_free(process);
}

/* The main thread stays: it names the process, and a thread that execs takes over its ID. */
static void drop_gone_tasks(Process *process)
{
    for (unsigned i = process->tasks->len - 1; i > 0; i--) {
        if (task_at(process, i)->status != TASK_GONE)
            continue;
        g_hash_table_remove(process->tids, GINT_TO_POINTER(task_at(process, i)->tid));
        g_ptr_array_remove_index_fast(process->tasks, i);
    }
}

/* Refreshes the tasks from index `first` on that may have run. Returns whether there were any. */
static bool refresh_changed_tasks(Process *process, unsigned first, int64_t dormant_before)
{
    bool changed = false;
    for (unsigned i = first; i < process->tasks->len; i++) {
        Task *task = task_at(process, i);
        task->dormant = task->status == TASK_ASLEEP && task->refreshed_at < dormant_before;
        if (!task->dormant && !task_is_unchanged(task)) {
            task_refresh(task);
            changed = true;
        }
    }
    return changed;
}

static bool is_map_outdated(const Process *process)
{
    return clock_now() - process->map_read_at > MAX_MAP_AGE_NS ||
           !memory_map_images_unchanged(process->map, process_live_tid(process));
}

static void check_name(Task *task)
{
    g_autofree char *name = procfs_read("/proc/%d/task/%d/comm", task->process->pid, task->tid);
    if (!name || !g_str_has_suffix(name, "\n"))
        return;
    name[strlen(name) - 1] = '\0';
    task->was_renamed |= !g_str_equal(name, task->name);
    g_strlcpy(task->name, name, sizeof task->name);
}

/* A thread that runs can rename one that sleeps. One name for each survey costs next to nothing. */
static void check_next_name(Process *process, bool has_any_run)
{
    unsigned count = process->tasks->len;
    if (has_any_run)
        process->unchecked_names = count > 1 ? count : 0;
    if (process->unchecked_names == 0)
        return;
    process->unchecked_names--;
    Task *task = task_at(process, process->next_name++ % count);
    if (task->status == TASK_ASLEEP && !task->fresh)
        check_name(task);
}

bool process_survey(Process *process, int64_t dormant_before, GError **error)
{
    process->may_reread_map = true;
    process->checked_freezer = false;
    bool changed = refresh_changed_tasks(process, 0, dormant_before);
    drop_gone_tasks(process);
    unsigned first_new = process->tasks->len;
    bool has_new_stacks = process_find_new_tasks(process) > 0;
    if (!process_live_tid(process)) /* a thread that calls exec takes the main thread's ID */
        task_refresh(task_at(process, 0));
    if (!process_live_tid(process) || process->crash.dumps_core)
        return false;

    check_next_name(process, changed);
    if (changed && is_map_outdated(process)) {
        refresh_file_view(process);
        has_new_stacks = true;
    }
    if (has_new_stacks && !read_map(process, error))
        return false;
    refresh_changed_tasks(process, first_new, dormant_before);
    return !process->crash.dumps_core;
}

bool process_reread_map(Process *process)
{
    if (!process->may_reread_map)
        return false;
    process->may_reread_map = false;
    return read_map(process, NULL);
}

/*
 * A cheap test that spares most processes the cgroup look-up. In a frozen process no thread runs,
 * and each is in state D or sleeps in the freezer or in get_signal.
 */
static bool could_be_frozen(const Process *process)
{
    Task *last = NULL;
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = task_at(process, i);
        if (task_is_alive(task) && task->state == THREAD_RUNNING)
            return false;
        last = task_is_alive(task) ? task : last;
    }
    if (!last || last->state == THREAD_DISK || last->status != TASK_ASLEEP)
        return last != NULL;
    g_autofree char *function = task_kernel_function(last);
    return function && (strstr(function, "freez") || g_str_equal(function, "get_signal"));
}

bool process_is_frozen(Process *process)
{
    if (!process->checked_freezer)
        process->frozen = could_be_frozen(process) && freezer_is_frozen(process_live_tid(process));
    process->checked_freezer = true;
    return process->frozen;
}

bool process_has_leak_checker(const Process *process)
{
    /* Where AddressSanitizer puts its shadow memory, and LeakSanitizer its heap. */
    static const uint64_t reserved[] = {0x7fff7000, 0xffffff000, 0x500000000000, 0x600000000000};
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++) {
        const Mapping *mapping = memory_map_find(process->map, reserved[i]);
        if (mapping && mapping->start == reserved[i] && !mapping->inode)
            return true;
    }
    for (unsigned i = 0; i < process->map->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(process->map->mappings, Mapping, i);
        if (mapping->header &&
            (strstr(mapping->path, "/libasan.so") || strstr(mapping->path, "/liblsan.so")))
            return true;
    }
    return false;
}

void process_list_new_children(Process *process, GArray *pids)
{
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = task_at(process, i);
        if (!task->may_have_forked)
            continue;
        task->may_have_forked = false;
        g_autofree char *text = procfs_read("/proc/%d/task/%d/children", process->pid, task->tid);
        if (text)
            procfs_parse_numbers(text, pids);
    }
}

const Arch *process_arch_of(pid_t pid)
{
    g_autoptr(MemoryMap) map = memory_map_read(pid);
    const Arch *arch;
    return map && read_arch(map, &arch) ? arch : NULL;
}
