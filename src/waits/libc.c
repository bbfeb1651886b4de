#include "waits/libc.h"

#include <linux/futex.h>

static bool is_shared_musl(const char *name)
{
    return g_str_has_prefix(name, "ld-musl-") || g_str_has_prefix(name, "libc.musl-") ||
           g_str_equal(name, "libc.so");
}

/* A shared library has no .interp either, but it imports symbols. */
static bool is_static_program(const ElfFile *file)
{
    return file && file->arch && !elf_file_section(file, ".interp", NULL) &&
           !bytes_find(elf_file_section_bytes(file, ".dynstr"), ".so", strlen(".so")).size;
}

const Libc *libc_in(const Module *module)
{
    const ElfFile *file = module_file(module);
    if (module_is_shared_glibc(module) || g_str_has_prefix(module_name(module), "libpthread"))
        return &glibc;
    if (is_shared_musl(module_name(module)))
        return &musl;
    if (!is_static_program(file))
        return NULL;
    /* Only glibc's start-up code adds this note. */
    if (elf_file_section(file, ".note.ABI-tag", NULL))
        return &glibc;
    return module_is_go(module) ? NULL : &musl;
}

const char *libc_stream_name(const Libc *libc, const Waiter *waiter)
{
    static const char *const names[] = {"stdin", "stdout", "stderr"};
    const Task *task = waiter->task;
    Placement library = address_space_place_data(waiter->space, task->call.args[0]);
    for (size_t i = 0; library.module && i < G_N_ELEMENTS(names); i++) {
        const Symbol *variable = symbol_table_find_name(module_variables(library.module), names[i]);
        uint64_t file =
            variable ? libc_read_pointer(task, library.bias + variable->range.start) : 0;
        if (file && libc->stream_lock(task, file) == task->call.args[0])
            return names[i];
    }
    return NULL;
}

int futex_operation(const Task *task)
{
    return (int)task->call.args[1] & FUTEX_CMD_MASK;
}

uint32_t libc_read_int(const Task *task, uint64_t address)
{
    uint32_t value;
    return task_read_memory(task, address, &value, sizeof value) ? value : 0;
}

uint64_t libc_read_pointer(const Task *task, uint64_t address)
{
    uint64_t value = 0;
    return task_read_memory(task, address, &value, task->process->arch->word_size) ? value : 0;
}

bool libc_is_thread(const Task *task, uint32_t id)
{
    return (pid_t)id > 0 && process_find_task(task->process, (pid_t)id);
}
