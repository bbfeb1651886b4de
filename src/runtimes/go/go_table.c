#include "runtimes/go/go_table.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* The layouts are those of pcHeader and _func in Go's runtime package. */
enum {
    /* Byte offsets in the header. */
    HEADER_PC_QUANTUM = 6,
    HEADER_WORD_SIZE = 7,
    HEADER_WORDS = 8,
    /* Indexes of the pointer-sized words that start at HEADER_WORDS. */
    HEADER_FUNCTION_COUNT = 0,
    HEADER_NAMES = 3,
    HEADER_UNITS,
    HEADER_FILES,
    HEADER_VALUES,
    HEADER_FUNCTIONS,
    /* Indexes of the 32-bit words of a function's record. */
    FUNCTION_NAME = 1,
    FUNCTION_FRAME_SIZES = 4,
    FUNCTION_FILES,
    FUNCTION_LINES,
    FUNCTION_TABLE_COUNT,
    FUNCTION_UNIT,
    FUNCTION_TABLES_1_18 = 10,
    FLAGS_BEFORE_TABLES = 3, /* bytes */
    FLAG_WRITES_SP = 2,      /* FuncFlagSPWrite */
    INLINING_TABLE = 2,      /* PCDATA_InlTreeIndex */
    INLINING_DATA = 3,       /* FUNCDATA_InlTree */
    /* An inlinedCall's size in 32-bit words, and the index of its name. Its caller's pc is next. */
    CALL_WORDS_1_18 = 5,
    CALL_NAME_1_18 = 3,
    CALL_WORDS_1_20 = 4,
    CALL_NAME_1_20 = 1,
    MAX_STRING_LENGTH = 1024,
    MAX_LINES = 65536,
    /* Damaged functions can all share one long table, so the lines of all have a limit too. */
    MIN_BYTES_PER_LINE = 4,
};

struct GoTable {
    RuntimeHost *host;
    Bytes table, function_data;
    const char *path;
    uint64_t text_start;
    size_t lines_left;
    GHashTable *cache; /* ManagedCode, by the function's index in the table */
};

/* A cursor in a pc-value table, which maps a function's addresses to lines or the like. */
typedef struct {
    Bytes rest;
    uint64_t end; /* of the addresses that `value` is for */
    int32_t value;
    bool has_begun;
} PcValues;

static uint32_t word32(Bytes bytes, uint64_t index)
{
    return bytes_u32(bytes, index * sizeof(uint32_t));
}

static unsigned header_word_offset(Bytes table, unsigned field)
{
    return HEADER_WORDS + field * bytes_u8(table, HEADER_WORD_SIZE);
}

/* The table from the offset in that header word on. Offsets fit in the lower 32 bits. */
static Bytes subtable(const GoTable *go, unsigned field)
{
    return bytes_after(go->table, bytes_u32(go->table, header_word_offset(go->table, field)));
}

static char *string_at(Bytes strings, uint64_t offset)
{
    Bytes text = bytes_text_at(bytes_slice(strings, offset, MAX_STRING_LENGTH), 0);
    return g_strndup((const char *)text.data, text.size);
}

static uint32_t take_varint(Bytes *bytes)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && bytes->size && shift < 32; shift += 7) {
        byte = bytes_u8(*bytes, 0);
        value |= (byte & 0x7f) << shift;
        *bytes = bytes_after(*bytes, 1);
    }
    return value;
}

static PcValues pc_values_at(const GoTable *go, uint32_t offset, uint64_t start)
{
    return (PcValues){bytes_after(subtable(go, HEADER_VALUES), offset), offset ? start : UINT64_MAX,
                      -1, false};
}

/* Each entry is two varints: a zigzag-encoded change of value, and a length in pc quanta. */
static void advance_to(const GoTable *go, PcValues *values, uint64_t address)
{
    while (values->end <= address) {
        uint32_t change = take_varint(&values->rest);
        if ((!change && values->has_begun) || !values->rest.size) {
            *values = (PcValues){.end = UINT64_MAX, .value = -1};
            return;
        }
        values->has_begun = true;
        values->value =
            (int32_t)((uint32_t)values->value + (change & 1 ? ~(change >> 1) : change >> 1));
        values->end +=
            (uint64_t)take_varint(&values->rest) * bytes_u8(go->table, HEADER_PC_QUANTUM);
    }
}

/* After a function's record come the offsets of its tables, and then those of its data. */
static Bytes find_inlined_calls(const GoTable *go, Bytes function, unsigned tables)
{
    unsigned count = bytes_u8(function, tables * sizeof(uint32_t) - 1);
    uint32_t offset =
        word32(function, (uint64_t)tables + word32(function, FUNCTION_TABLE_COUNT) + INLINING_DATA);
    return count > INLINING_DATA ? bytes_after(go->function_data, offset) : (Bytes){0};
}

static void name_inlined_call(const GoTable *go, Bytes calls, uint32_t index, uint64_t start,
                              CodeLine *line)
{
    bool is_new = go_table_is_from_1_20(go->table);
    uint64_t name = (uint64_t)index * (is_new ? CALL_WORDS_1_20 : CALL_WORDS_1_18) +
                    (is_new ? CALL_NAME_1_20 : CALL_NAME_1_18);
    bool is_known = bytes_has(calls, name * sizeof(uint32_t), 2 * sizeof(uint32_t));
    g_autofree char *text =
        is_known ? string_at(subtable(go, HEADER_NAMES), word32(calls, name)) : NULL;
    line->inlined = profile_string(go->host->profile, text && *text ? text : "<inlined code>");
    line->call_address = is_known ? start + word32(calls, name + 1) : 0;
}

static unsigned tables_index(const GoTable *go)
{
    return FUNCTION_TABLES_1_18 + go_table_is_from_1_20(go->table);
}

static GArray *read_lines(GoTable *go, Bytes function, Range range)
{
    unsigned tables = tables_index(go);
    Bytes calls = find_inlined_calls(go, function, tables);
    bool has_inlining = word32(function, FUNCTION_TABLE_COUNT) > INLINING_TABLE;
    PcValues files = pc_values_at(go, word32(function, FUNCTION_FILES), range.start);
    PcValues numbers = pc_values_at(go, word32(function, FUNCTION_LINES), range.start);
    PcValues inlining =
        pc_values_at(go, has_inlining ? word32(function, tables + INLINING_TABLE) : 0, range.start);
    GArray *lines = g_array_new(false, false, sizeof(CodeLine));
    for (uint64_t at = range.start;
         at < range.end && lines->len < MIN((size_t)MAX_LINES, go->lines_left);
         at = MIN(MIN(files.end, numbers.end), inlining.end)) {
        advance_to(go, &files, at);
        advance_to(go, &numbers, at);
        advance_to(go, &inlining, at);
        uint32_t offset = word32(subtable(go, HEADER_UNITS),
                                 (uint64_t)word32(function, FUNCTION_UNIT) + (uint32_t)files.value);
        g_autofree char *file =
            files.value < 0 ? NULL : string_at(subtable(go, HEADER_FILES), offset);
        CodeLine line = {.address = at,
                         .file = profile_string(go->host->profile, file),
                         .line = (unsigned)MAX(numbers.value, 0)};
        if (inlining.value >= 0)
            name_inlined_call(go, calls, (uint32_t)inlining.value, range.start, &line);
        g_array_append_val(lines, line);
    }
    go->lines_left -= lines->len;
    return lines;
}

/* The index has a start and a record's offset for each function, and then the last one's end. */
static uint32_t start_of(const GoTable *go, uint32_t index)
{
    return word32(subtable(go, HEADER_FUNCTIONS), 2ULL * index);
}

static Bytes record_of(const GoTable *go, uint32_t index)
{
    Bytes functions = subtable(go, HEADER_FUNCTIONS);
    return bytes_after(functions, word32(functions, 2ULL * index + 1));
}

static uint32_t count_functions(const GoTable *go)
{
    return bytes_u32(go->table, header_word_offset(go->table, HEADER_FUNCTION_COUNT));
}

static Range range_of(const GoTable *go, uint32_t index)
{
    return (Range){go->text_start + start_of(go, index), go->text_start + start_of(go, index + 1)};
}

static ManagedCode *read_function(GoTable *go, uint32_t index)
{
    Bytes function = record_of(go, index);
    g_autofree char *name = string_at(subtable(go, HEADER_NAMES), word32(function, FUNCTION_NAME));
    Range range = range_of(go, index);
    ManagedCode *code = managed_code_new(go->host, range.start, (uint32_t)(range.end - range.start),
                                         name, go->path);
    code->runtime = RUNTIME_GO;
    code->lines = read_lines(go, function, code->range);
    return code;
}

static bool find_index(const GoTable *go, uint64_t address, uint32_t *index)
{
    uint32_t low = 0, high = count_functions(go);
    uint64_t offset = address - go->text_start;
    if (offset < start_of(go, 0) || offset >= start_of(go, high))
        return false;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(start_of(go, middle) <= offset ? &low : &high) = middle;
    }
    *index = low;
    return true;
}

ManagedCode *go_table_find(GoTable *go, uint64_t address)
{
    uint32_t index;
    if (!find_index(go, address, &index))
        return NULL;
    if (!g_hash_table_contains(go->cache, GUINT_TO_POINTER(index)))
        g_hash_table_insert(go->cache, GUINT_TO_POINTER(index), read_function(go, index));
    return g_hash_table_lookup(go->cache, GUINT_TO_POINTER(index));
}

Range go_table_look_up(const GoTable *go, const char *name)
{
    Bytes names = subtable(go, HEADER_NAMES);
    size_t size = strlen(name) + 1;
    size_t count =
        MIN(count_functions(go), subtable(go, HEADER_FUNCTIONS).size / (2 * sizeof(uint32_t)));
    for (uint32_t i = 0; i < count; i++)
        if (bytes_match(names, word32(record_of(go, i), FUNCTION_NAME), name, size))
            return range_of(go, i);
    return (Range){0};
}

GoFrameSize go_table_frame_size(const GoTable *go, uint64_t address)
{
    uint32_t index;
    if (!find_index(go, address, &index))
        return (GoFrameSize){.bytes = -1};
    Bytes function = record_of(go, index);
    PcValues sizes =
        pc_values_at(go, word32(function, FUNCTION_FRAME_SIZES), range_of(go, index).start);
    advance_to(go, &sizes, address);
    uint8_t flags = bytes_u8(function, tables_index(go) * sizeof(uint32_t) - FLAGS_BEFORE_TABLES);
    return (GoFrameSize){sizes.value, flags & FLAG_WRITES_SP};
}

bool go_table_is_supported(Bytes table, unsigned word_size)
{
    return (word32(table, 0) == MAGIC_1_18 || word32(table, 0) == MAGIC_1_20) &&
           bytes_u8(table, HEADER_WORD_SIZE) == word_size;
}

uint64_t go_table_names_offset(Bytes table)
{
    return bytes_u32(table, header_word_offset(table, HEADER_NAMES));
}

bool go_table_is_from_1_20(Bytes table)
{
    return word32(table, 0) == MAGIC_1_20;
}

GoTable *go_table_new(RuntimeHost *host, Bytes table, Bytes function_data, const char *path,
                      uint64_t text_start)
{
    GoTable *go = g_new(GoTable, 1);
    *go = (GoTable){host,
                    table,
                    function_data,
                    path,
                    text_start,
                    MAX_LINES + table.size / MIN_BYTES_PER_LINE,
                    g_hash_table_new(NULL, NULL)};
    return go;
}

void go_table_free(GoTable *go)
{
    g_hash_table_unref(go->cache);
    g_free(go);
}
