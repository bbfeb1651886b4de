#include "symbols/kernel_symbols.h"

#include <stdio.h>
#include <string.h>

#include "base/range_index.h"

enum {
    /* The file gives no sizes. An address further than this from a symbol is of generated code. */
    MAX_FUNCTION_SIZE = 256 * 1024,
};

typedef struct {
    Range range;
    const char *name;
} KernelSymbol;

struct KernelSymbols {
    char *path;
    GThread *reader; /* NULL once it has been joined */
    int is_ready;
    GArray *table; /* KernelSymbol, by address */
    GStringChunk *names;
};

/* "ffffffff81000000 T name", and perhaps a module. */
static void add_symbol(KernelSymbols *symbols, char *line)
{
    uint64_t address = g_ascii_strtoull(line, &line, 16);
    if (!address || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) || line[2] != ' ')
        return;
    const char *name = line + 3;
    KernelSymbol symbol = {
        {address, address + MAX_FUNCTION_SIZE},
        g_string_chunk_insert_len(symbols->names, name, (gssize)strcspn(name, ". \t\n"))};
    g_array_append_val(symbols->table, symbol);
}

static void *read_symbols(void *data)
{
    KernelSymbols *symbols = data;
    FILE *file = fopen(symbols->path, "re");
    char line[1024];
    while (file && fgets(line, sizeof line, file))
        add_symbol(symbols, line);
    if (file)
        fclose(file);
    range_index_sort(symbols->table);
    g_atomic_int_set(&symbols->is_ready, true);
    return NULL;
}

KernelSymbols *kernel_symbols_new(const char *path)
{
    KernelSymbols *symbols = g_new(KernelSymbols, 1);
    *symbols = (KernelSymbols){
        .path = g_strdup(path),
        .table = g_array_new(false, false, sizeof(KernelSymbol)),
        .names = g_string_chunk_new(64 * 1024),
    };
    symbols->reader = g_thread_try_new("kallsyms", read_symbols, symbols, NULL);
    if (!symbols->reader)
        read_symbols(symbols);
    return symbols;
}

static void await_reader(KernelSymbols *symbols)
{
    if (symbols->reader)
        g_thread_join(g_steal_pointer(&symbols->reader));
}

void kernel_symbols_free(KernelSymbols *symbols)
{
    await_reader(symbols);
    g_array_unref(symbols->table);
    g_string_chunk_free(symbols->names);
    g_free(symbols->path);
    g_free(symbols);
}

bool kernel_symbols_are_ready(const KernelSymbols *symbols)
{
    return g_atomic_int_get(&symbols->is_ready);
}

bool kernel_symbols_are_hidden(KernelSymbols *symbols)
{
    await_reader(symbols);
    return symbols->table->len == 0;
}

const char *kernel_symbols_find(KernelSymbols *symbols, uint64_t address)
{
    await_reader(symbols);
    const KernelSymbol *symbol = range_index_find(symbols->table, address);
    return symbol ? symbol->name : NULL;
}
