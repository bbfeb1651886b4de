#include "waits/glibc.h"

#include <string.h>

enum {
    THREAD_ALIGNMENT = 32,
    /* FILE's layout is part of the ABI. */
    STREAM_LOCK_OFFSET_32 = 72,
    STREAM_LOCK_OFFSET_64 = 136,
};

static bool is_glibc(const Module *module)
{
    const ElfFile *file = module_file(module);
    if (module_is_shared_glibc(module) || g_str_has_prefix(module_name(module), "libpthread"))
        return true;
    /* Only glibc's start-up code has that note. */
    return file && elf_file_section(file, ".note.ABI-tag", NULL) &&
           !elf_file_section(file, ".interp", NULL);
}

/* glibc describes its structures for debuggers, as {bits, count, offset}. */
static uint32_t read_tid_offset(Module *module)
{
    uint32_t field[3];
    const Symbol *symbol =
        symbol_table_find_name(module_variables(module), "_thread_db_pthread_tid");
    if (!symbol)
        return 0;
    Code bytes = elf_file_bytes(module_file(module), symbol->range.start, symbol->range.end);
    if (bytes.size != sizeof field)
        return 0;
    memcpy(field, bytes.bytes, sizeof field);
    return field[2];
}

Glibc *glibc_in(Waits *waits, Module *module)
{
    Glibc *glibc = g_hash_table_lookup(waits->glibcs, module);
    if (!glibc && module && is_glibc(module)) {
        glibc = g_new(Glibc, 1);
        *glibc = (Glibc){module, read_tid_offset(module)};
        g_hash_table_insert(waits->glibcs, module, glibc);
    }
    return glibc;
}

pid_t glibc_thread_id(const Glibc *glibc, const Task *task, uint64_t thread)
{
    pid_t tid;
    return thread && glibc->tid_offset &&
                   task_read_memory(task, thread + glibc->tid_offset, &tid, sizeof tid)
               ? tid
               : 0;
}

const char *glibc_stream_name(const Glibc *glibc, const Waiter *waiter, uint64_t address)
{
    static const char *const names[] = {"stdin", "stdout", "stderr"};
    const Task *task = waiter->task;
    unsigned word_size = task->process->arch->word_size;
    uint64_t offset = word_size == 8 ? STREAM_LOCK_OFFSET_64 : STREAM_LOCK_OFFSET_32;
    uint64_t bias = address_space_place_data(waiter->space, address).bias;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *variable = g_strdup_printf("_IO_2_1_%s_", names[i]);
        const Symbol *symbol = symbol_table_find_name(module_variables(glibc->module), variable);
        uint64_t lock = 0;
        if (symbol &&
            task_read_memory(task, bias + symbol->range.start + offset, &lock, word_size) &&
            lock == address)
            return names[i];
    }
    return NULL;
}

bool glibc_may_be_tid(const Glibc *glibc, uint64_t address)
{
    return !glibc->tid_offset || (address - glibc->tid_offset) % THREAD_ALIGNMENT == 0;
}
