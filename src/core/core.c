#include "core/core.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/core_map.h"
#include "process/syscalls.h"

static void add_thread(Process *process, const CoreFile *core, const CoreThread *thread)
{
    Task *task = process_add_task(process, thread->tid);
    if (!task)
        return;
    Registers registers;
    Syscall call;
    long result;
    core->arch->read_regset(&thread->regset, &registers, &call, &result);
    bool was_blocked = call.number != NO_SYSCALL &&
                       (syscall_will_restart(process->arch, &call, result) || result == -EINTR);
    g_strlcpy(task->name, core->name, sizeof task->name);
    task_record_dump(task, was_blocked ? THREAD_SLEEPING : THREAD_RUNNING, &call, &registers);
}

static void add_notes(const CoreFile *core, const GPtrArray *unchecked, GPtrArray *notes)
{
    if (core->memory->missing_size) {
        g_autofree char *missing = g_format_size(core->memory->missing_size);
        g_ptr_array_add(
            notes, g_strdup_printf("The core is truncated: %s of it are missing. Check `ulimit -c` "
                                   "and the free space where it was written.",
                                   missing));
    }
    if (unchecked->len > 0)
        g_ptr_array_add(notes,
                        g_strdup_printf("The core has nothing to check %s%s by, so it is taken "
                                        "on trust to be the build that was running.",
                                        (const char *)unchecked->pdata[0],
                                        unchecked->len > 1 ? " and others" : ""));
}

static char *find_program(const char *path, GError **error)
{
    int fd = open_given_file(path, error);
    if (fd < 0)
        return NULL;
    close(fd);
    return realpath(path, NULL);
}

Target *core_open(const CoreRequest *request, GPtrArray *notes, Crash *crash, GError **error)
{
    g_autoptr(CoreFile) core = core_file_open(request->path, error);
    g_autofree char *program =
        core && request->program ? find_program(request->program, error) : NULL;
    if (!core || (request->program && !program))
        return NULL;
    g_autoptr(FileView) files = file_view_new_at(request->sysroot, core->uid, core->gid, error);
    g_autoptr(GPtrArray) unchecked = g_ptr_array_new();
    MemoryMap *map = files ? core_map_read(core, files, program, unchecked, error) : NULL;
    if (!map)
        return NULL;
    add_notes(core, unchecked, notes);
    const GArray *threads = core->threads;
    Process *process = process_new_dumped(core->pid, core->arch, g_steal_pointer(&core->memory),
                                          map, g_steal_pointer(&files));
    process->pointer_mask = core->pointer_mask;
    for (unsigned i = 0; i < threads->len; i++)
        add_thread(process, core, &g_array_index(threads, CoreThread, i));
    *crash = (Crash){g_array_index(threads, CoreThread, 0).tid, core->signal, core->signal != 0,
                     core->has_fault_address, core->fault_address};
    return target_of_process(process);
}
