#include "runtimes/code_map.h"

#include <string.h>

enum {
    LONGEST_NAME = 1024,
    JITDUMP_MAGIC = 0x4a695444,
    JITDUMP_HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    /* V8 marks its files, and counts its lines from the ELF header that `perf inject` will add. */
    V8_LINE_SHIFT = 0x40,
};

/* Offsets in a jitdump file's header, in a record's header, and in each type of body. */
enum {
    JITDUMP_SIZE = 8,
    JITDUMP_PADDING = 16,
    RECORD_SIZE = 4,
    LOAD_START = 16,
    LOAD_SIZE = 24,
    LOAD_NAME = 40,
    MOVE_FROM = 16,
    MOVE_TO = 24,
    MOVE_SIZE = 32,
    LINES_COUNT = 8,
    LINES_FIRST = 16,
    LINE_NUMBER = 8,
    LINE_FILE = 16,
};

#define V8_MARK 0xdeadbeefU

static int by_address(const void *left, const void *right)
{
    return (left > right) - (left < right);
}

CodeMap code_map_new(RuntimeHost *host)
{
    return (CodeMap){.host = host, .by_start = g_tree_new(by_address)};
}

void code_map_clear(CodeMap *map)
{
    g_tree_unref(map->by_start);
    g_clear_pointer(&map->pending_lines, g_array_unref);
}

static ManagedCode *last_starting_by(const CodeMap *map, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(map->by_start, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(map->by_start);
    return node ? g_tree_node_value(node) : NULL;
}

ManagedCode *code_map_find(const CodeMap *map, uint64_t address)
{
    ManagedCode *code = last_starting_by(map, address);
    return code && address < code->range.end ? code : NULL;
}

/* Java's parameters name library types whoever wrote the method, so they are left out. */
static bool is_library(const char *name)
{
    static const char *const globs[] = {
        "* node:*",
        "Builtin:*",
        "BytecodeHandler:*",
        "Stub:*",
        "* java.*",
        "* jdk.*",
        "* sun.*",
        "Interpreter",
        "StubRoutines*",
        "I2C/C2I adapters*",
        "py::*/lib/python3*",
        "py::*<frozen *",
    };
    g_autofree char *bare = g_strndup(name, strcspn(name, "("));
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        if (g_pattern_match_simple(globs[i], bare))
            return true;
    return g_str_has_suffix(name, "Blob");
}

/* V8 puts the tier before the name, which would split one function's time. */
static const char *without_tier(const char *name)
{
    static const char *const prefixes[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(name, prefixes[i]))
            continue;
        name += strlen(prefixes[i]);
        return name + strspn(name, "*~^+'");
    }
    return name;
}

static ManagedCode *add(CodeMap *map, uint64_t start, uint64_t size, Code name_bytes)
{
    if (size == 0 || size > UINT64_MAX - start || name_bytes.size == 0)
        return NULL;
    g_autofree char *full =
        g_strndup((const char *)name_bytes.bytes, MIN(name_bytes.size, (size_t)LONGEST_NAME));
    const char *plain = without_tier(g_strchomp(full));
    g_autofree char *name =
        g_strconcat(plain[0] == ' ' || !plain[0] ? "<anonymous>" : "", plain, NULL);
    for (ManagedCode *old;
         (old = last_starting_by(map, start + size - 1)) && old->range.end > start;)
        g_tree_remove(map->by_start, GSIZE_TO_POINTER(old->range.start));
    ManagedCode *code =
        managed_code_new(map->host, start, size, name, is_library(name) ? JIT_LIBRARY : JIT_CODE);
    g_tree_insert(map->by_start, GSIZE_TO_POINTER(start), code);
    return code;
}

/* Each line is "START SIZE name", in hexadecimal. */
size_t code_map_read_perf_map(CodeMap *map, Code text)
{
    size_t size = text.size;
    for (const uint8_t *end; text.size && (end = memchr(text.bytes, '\n', text.size));
         text = code_after(text, (size_t)(end + 1 - text.bytes))) {
        g_autofree char *line =
            g_strndup((const char *)text.bytes, MIN((size_t)(end - text.bytes), 2U * LONGEST_NAME));
        char *rest;
        uint64_t start = g_ascii_strtoull(line, &rest, 16),
                 length = g_ascii_strtoull(rest, &rest, 16);
        if (*rest == ' ')
            add(map, start, length, (Code){(const uint8_t *)rest + 1, strlen(rest + 1), 0});
    }
    return size - text.size;
}

static uint64_t number_at(Code bytes, size_t offset, size_t size)
{
    uint64_t number = 0;
    if (code_after(bytes, offset).size >= size)
        memcpy(&number, bytes.bytes + offset, size);
    return number;
}

/* A file named "\xff" is that of the line before. */
static void read_lines(CodeMap *map, Code body)
{
    g_clear_pointer(&map->pending_lines, g_array_unref);
    map->pending_lines = g_array_new(false, false, sizeof(CodeLine));
    const char *file = NULL;
    uint64_t count = number_at(body, LINES_COUNT, 8);
    for (body = code_after(body, LINES_FIRST); count > 0 && body.size > LINE_FILE; count--) {
        const char *text = (const char *)body.bytes + LINE_FILE;
        g_autofree char *name = g_strndup(text, strnlen(text, body.size - LINE_FILE));
        file = g_str_equal(name, "\xff") ? file : profile_string(map->host->profile, name);
        CodeLine line = {.address = number_at(body, 0, 8) - map->line_shift,
                         .file = file,
                         .line = (unsigned)number_at(body, LINE_NUMBER, 4)};
        g_array_append_val(map->pending_lines, line);
        body = code_after(body, LINE_FILE + strlen(name) + 1);
    }
    range_index_sort(map->pending_lines);
}

/* Lines come in a record of their own, just before the code that they are for. */
static void read_record(CodeMap *map, uint64_t type, Code body)
{
    if (type == RECORD_LINES) {
        read_lines(map, body);
    } else if (type == RECORD_LOAD) {
        ManagedCode *code = add(map, number_at(body, LOAD_START, 8), number_at(body, LOAD_SIZE, 8),
                                code_after(body, LOAD_NAME));
        GArray *lines = map->pending_lines;
        if (code && lines && lines->len &&
            g_array_index(lines, CodeLine, 0).address - code->range.start <
                code->range.end - code->range.start)
            code->lines = g_steal_pointer(&map->pending_lines);
    } else if (type == RECORD_MOVE) {
        const ManagedCode *old = code_map_find(map, number_at(body, MOVE_FROM, 8));
        if (old)
            add(map, number_at(body, MOVE_TO, 8), number_at(body, MOVE_SIZE, 8),
                (Code){(const uint8_t *)old->name, strlen(old->name), 0});
    }
}

size_t code_map_read_jitdump(CodeMap *map, Code bytes)
{
    size_t size = bytes.size;
    if (!map->has_header) {
        if (size < JITDUMP_HEADER_SIZE || number_at(bytes, 0, 4) != JITDUMP_MAGIC)
            return 0;
        map->has_header = true;
        map->line_shift = number_at(bytes, JITDUMP_PADDING, 4) == V8_MARK ? V8_LINE_SHIFT : 0;
        bytes = code_after(bytes, number_at(bytes, JITDUMP_SIZE, 4));
    }
    for (size_t length;
         (length = number_at(bytes, RECORD_SIZE, 4)) >= RECORD_HEADER_SIZE && length <= bytes.size;
         bytes = code_after(bytes, length))
        read_record(map, number_at(bytes, 0, 4),
                    (Code){bytes.bytes + RECORD_HEADER_SIZE, length - RECORD_HEADER_SIZE, 0});
    return size - bytes.size;
}
