#include "target/core.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "target/core_map.h"
#include "target/syscalls.h"

static void add_thread(Process *process, const CoreThread *thread)
{
    const CoreFile *core = process->core;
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
    if (core->missing_size) {
        g_autofree char *missing = g_format_size(core->missing_size);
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

Target *core_open(const CoreRequest *request, GPtrArray *notes, GError **error)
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
    Process *process = process_new_dumped(g_steal_pointer(&core), map, g_steal_pointer(&files));
    for (unsigned i = 0; i < threads->len; i++)
        add_thread(process, &g_array_index(threads, CoreThread, i));
    return target_of_process(process);
}
