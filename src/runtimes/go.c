/* Names and lines for a stripped program of Go 1.18 or later, from its table for tracebacks. */
#include <string.h>

#include "runtimes/runtime.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
    /* Words of the header, after its first eight bytes. */
    HEADER_FUNCTION_COUNT = 0,
    HEADER_TEXT_START = 2,
    HEADER_NAMES,
    HEADER_UNITS,
    HEADER_FILES,
    HEADER_VALUES,
    HEADER_FUNCTIONS,
    /* 32-bit words of a function's record. */
    FUNCTION_NAME = 1,
    FUNCTION_FILES = 5,
    FUNCTION_LINES,
    FUNCTION_TABLE_COUNT,
    FUNCTION_UNIT,
    FUNCTION_TABLES_1_18 = 10,
    INLINING_TABLE = 2,
    MOST_LINES = 65536,
};

typedef struct {
    RuntimeHost *host;
    Code table;
    const char *path;
    uint64_t text;
    GHashTable *known; /* ManagedCode, by its place in the table */
} GoTable;

/* Walks one table of a function's values by address. */
typedef struct {
    Code rest;
    uint64_t end; /* of the addresses that `value` is for */
    int32_t value;
    bool has_begun;
} Values;

static uint32_t word32(Code bytes, uint64_t index)
{
    uint32_t word = 0;
    if (index < bytes.size / sizeof word)
        memcpy(&word, bytes.bytes + index * sizeof word, sizeof word);
    return word;
}

/* Offsets fit in the lower half of their words. */
static Code part(const GoTable *go, unsigned field)
{
    return code_after(go->table, word32(go->table, 2 + field * (go->table.bytes[7] / 4U)));
}

static char *string_at(Code strings, uint64_t offset)
{
    Code text = code_after(strings, offset);
    return g_strndup((const char *)text.bytes,
                     strnlen((const char *)text.bytes, MIN(text.size, 1024U)));
}

static uint32_t take_varint(Code *bytes)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && bytes->size && shift < 32; shift += 7) {
        byte = bytes->bytes[0];
        value |= (byte & 0x7f) << shift;
        *bytes = code_after(*bytes, 1);
    }
    return value;
}

static Values values_at(const GoTable *go, uint32_t offset, uint64_t start)
{
    return (Values){code_after(part(go, HEADER_VALUES), offset), offset ? start : UINT64_MAX, -1,
                    false};
}

static void advance(const GoTable *go, Values *values, uint64_t address)
{
    while (values->end <= address) {
        uint32_t change = take_varint(&values->rest);
        if ((!change && values->has_begun) || !values->rest.size) {
            *values = (Values){.end = UINT64_MAX, .value = -1};
            return;
        }
        values->has_begun = true;
        values->value =
            (int32_t)((uint32_t)values->value + (change & 1 ? ~(change >> 1) : change >> 1));
        values->end += (uint64_t)take_varint(&values->rest) * go->table.bytes[6];
    }
}

static GArray *read_lines(const GoTable *go, Code function, Range range)
{
    unsigned tables = FUNCTION_TABLES_1_18 + (word32(go->table, 0) == MAGIC_1_20);
    bool has_inlining = word32(function, FUNCTION_TABLE_COUNT) > INLINING_TABLE;
    Values files = values_at(go, word32(function, FUNCTION_FILES), range.start);
    Values numbers = values_at(go, word32(function, FUNCTION_LINES), range.start);
    Values inlining =
        values_at(go, has_inlining ? word32(function, tables + INLINING_TABLE) : 0, range.start);
    GArray *lines = g_array_new(false, false, sizeof(CodeLine));
    for (uint64_t at = range.start; at < range.end && lines->len < MOST_LINES;
         at = MIN(MIN(files.end, numbers.end), inlining.end)) {
        advance(go, &files, at);
        advance(go, &numbers, at);
        advance(go, &inlining, at);
        uint32_t offset = word32(part(go, HEADER_UNITS),
                                 (uint64_t)word32(function, FUNCTION_UNIT) + (uint32_t)files.value);
        g_autofree char *file = files.value < 0 ? NULL : string_at(part(go, HEADER_FILES), offset);
        CodeLine line = {at, 0, profile_string(go->host->profile, file),
                         (unsigned)MAX(numbers.value, 0), inlining.value >= 0};
        g_array_append_val(lines, line);
    }
    return lines;
}

static ManagedCode *read_function(GoTable *go, Code functions, uint32_t index)
{
    Code function = code_after(functions, word32(functions, 2ULL * index + 1));
    uint32_t start = word32(functions, 2ULL * index);
    g_autofree char *name = string_at(part(go, HEADER_NAMES), word32(function, FUNCTION_NAME));
    ManagedCode *code = managed_code_new(
        go->host, go->text + start, word32(functions, 2ULL * index + 2) - start, name, go->path);
    code->lines = read_lines(go, function, code->range);
    go_mark_function(name, &code->is_root, &code->switches_stacks);
    return code;
}

void go_mark_function(const char *symbol, bool *is_root, bool *switches_stacks)
{
    static const char *const roots[] = {"goexit", "mstart", "mcall", "rt0_go", "clone", NULL};
    static const char *const switches[] = {"systemstack", "morestack", "asmcgocall",
                                           "nanotime1",   "walltime",  NULL};
    if (!g_str_has_prefix(symbol, "runtime."))
        return;
    const char *own = symbol + strlen("runtime.");
    g_autofree char *name = g_strndup(own, strcspn(own, "."));
    *is_root = g_strv_contains(roots, name);
    *switches_stacks = g_strv_contains(switches, name);
}

/* The table has pairs of a function's start and the offset of its record, and then the end. */
static ManagedCode *find_code(void *data, uint64_t address)
{
    GoTable *go = data;
    Code functions = part(go, HEADER_FUNCTIONS);
    uint32_t low = 0, high = word32(go->table, 2 + HEADER_FUNCTION_COUNT);
    uint64_t offset = address - go->text;
    if (offset < word32(functions, 0) || offset >= word32(functions, 2ULL * high))
        return NULL;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (word32(functions, 2ULL * middle) <= offset)
            low = middle;
        else
            high = middle;
    }
    if (!g_hash_table_contains(go->known, GUINT_TO_POINTER(low)))
        g_hash_table_insert(go->known, GUINT_TO_POINTER(low), read_function(go, functions, low));
    return g_hash_table_lookup(go->known, GUINT_TO_POINTER(low));
}

static void *attach(RuntimeHost *host)
{
    Placement program = runtime_find_module(host, "*");
    if (!program.module || !module_is_go(program.module))
        return NULL;
    const ElfFile *file = module_file(program.module);
    Code table = elf_file_section_bytes(file, ".gopclntab");
    table = table.size ? table : elf_file_section_bytes(file, ".data.rel.ro.gopclntab");
    if (table.size < 8 || (word32(table, 0) != MAGIC_1_18 && word32(table, 0) != MAGIC_1_20) ||
        table.bytes[7] != host->process->arch->word_size)
        return NULL;
    /* The loader relocates this word. With cgo, Go's code is not the first in the section. */
    uint64_t text =
        runtime_read(host, program.bias + table.address + 8 + HEADER_TEXT_START * table.bytes[7],
                     table.bytes[7]);
    GoTable *go = g_new(GoTable, 1);
    *go = (GoTable){host, table, module_path(program.module),
                    text ? text : program.bias + elf_file_section_bytes(file, ".text").address,
                    g_hash_table_new(NULL, NULL)};
    return go;
}

static void go_table_free(void *go)
{
    g_hash_table_unref(((GoTable *)go)->known);
    g_free(go);
}

const RuntimeClass go_runtime = {.attach = attach, .free = go_table_free, .find_code = find_code};
