#include "runtimes/perf_map/code_map.h"

#include <string.h>

#include "base/range_tree.h"

enum {
    MAX_NAME_LENGTH = 1024,
    JITDUMP_MAGIC = 0x4a695444,
    JITDUMP_HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    /* V8 adds to each line's address the size of the ELF header that `perf inject` will write. */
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

/* What V8 writes in the header's padding. */
#define V8_MARK 0xdeadbeefU

CodeMap code_map_new(RuntimeHost *host)
{
    return (CodeMap){.host = host, .by_start = range_tree_new(NULL)};
}

void code_map_clear(CodeMap *map)
{
    g_tree_unref(map->by_start);
    g_clear_pointer(&map->pending_lines, g_array_unref);
}

ManagedCode *code_map_find(const CodeMap *map, uint64_t address)
{
    return range_tree_find(map->by_start, address);
}

/* Parameters are ignored, since even the user's own Java methods take library types. */
static bool is_library(const char *name)
{
    static const char *const globs[] = {
        "* node:*",
        "*/node_modules/*",
        "Builtin:*",
        "BytecodeHandler:*",
        "Stub:*",
        "* java.*",
        "* javax.*",
        "* jdk.*",
        "* kotlin.*",
        "* scala.*",
        "* sun.*",
        "Interpreter",
        "StubRoutines*",
        "I2C/C2I adapters*",
        "py::*/lib/python3*",
        "py::*-packages/*",
        "py::*<frozen *",
        "*] System.*::*",
        "*] Microsoft.*::*",
        "*IL_STUB_*",
        "stub<*",
    };
    g_autofree char *bare = g_strndup(name, strcspn(name, "("));
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        if (g_pattern_match_simple(globs[i], bare))
            return true;
    return g_str_has_suffix(name, "Blob");
}

/* V8 prefixes a name with its compiler tier, which would split one function's time in parts. */
static const char *without_tier(const char *name)
{
    static const char *const prefixes[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(name, prefixes[i]))
            continue;
        name += strlen(prefixes[i]);
        name += name[0] == 'o' && name[1] && strchr("*+", name[1]); /* compiled while it ran */
        return name + strspn(name, "*~^+'");
    }
    return name;
}

/* .NET puts the tier last, as in "Shop::Add(int32)[OptimizedTier1]". */
static void drop_final_tier(char *name)
{
    static const char *const tiers[] = {"[QuickJitted]",
                                        "[PreJIT]",
                                        "[Optimized]",
                                        "[OptimizedTier1]",
                                        "[OptimizedTier1OSR]",
                                        "[MinOptJitted]",
                                        "[InstrumentedTier]",
                                        "[InstrumentedTierOptimized]",
                                        "[ReadyToRun]",
                                        "[Tier0]",
                                        "[Tier1]",
                                        NULL};
    char *last = strrchr(name, '[');
    if (last && g_strv_contains(tiers, last))
        *last = '\0';
}

static ManagedCode *add_code(CodeMap *map, uint64_t start, uint64_t size, Bytes name_bytes)
{
    if (size == 0 || size > UINT64_MAX - start || name_bytes.size == 0)
        return NULL;
    g_autofree char *full =
        g_strndup((const char *)name_bytes.data, MIN(name_bytes.size, (size_t)MAX_NAME_LENGTH));
    drop_final_tier(g_strchomp(full));
    const char *plain = without_tier(full);
    g_autofree char *name =
        g_strconcat(plain[0] == ' ' || !plain[0] ? "<anonymous>" : "", plain, NULL);

    ManagedCode *code =
        managed_code_new(map->host, start, size, name, is_library(name) ? JIT_LIBRARY : JIT_CODE);
    code->runtime = map->runtime;
    return range_tree_replace(map->by_start, code);
}

/* Each line is "START SIZE name", in hexadecimal. */
size_t code_map_read_perf_map(CodeMap *map, Bytes text)
{
    size_t size = text.size;
    for (Bytes end; (end = bytes_find(text, "\n", 1)).size; text = bytes_after(end, 1)) {
        g_autofree char *line =
            g_strndup((const char *)text.data, MIN(text.size - end.size, 2U * MAX_NAME_LENGTH));
        char *rest;
        uint64_t start = g_ascii_strtoull(line, &rest, 16),
                 length = g_ascii_strtoull(rest, &rest, 16);
        if (*rest == ' ')
            add_code(map, start, length, bytes_of(rest + 1, strlen(rest + 1)));
    }
    return size - text.size;
}

/* Reads JIT_CODE_DEBUG_INFO. The file name "\xff" means the file of the entry before. */
static void read_lines(CodeMap *map, Bytes body)
{
    g_clear_pointer(&map->pending_lines, g_array_unref);
    map->pending_lines = g_array_new(false, false, sizeof(CodeLine));
    const char *file = NULL;
    uint64_t count = bytes_u64(body, LINES_COUNT);
    for (body = bytes_after(body, LINES_FIRST); count > 0 && body.size > LINE_FILE; count--) {
        Bytes text = bytes_text_at(body, LINE_FILE);
        g_autofree char *name = g_strndup((const char *)text.data, text.size);
        file = g_str_equal(name, "\xff") ? file : profile_string(map->host->profile, name);
        CodeLine line = {.address = bytes_u64(body, 0) - map->line_shift,
                         .file = file,
                         .line = bytes_u32(body, LINE_NUMBER)};
        g_array_append_val(map->pending_lines, line);
        body = bytes_after(body, LINE_FILE + text.size + 1);
    }
    range_index_sort(map->pending_lines);
}

/* Lines come in a record of their own, just before the code that they are for. */
static void read_record(CodeMap *map, uint64_t type, Bytes body)
{
    if (type == RECORD_LINES) {
        read_lines(map, body);
    } else if (type == RECORD_LOAD) {
        ManagedCode *code = add_code(map, bytes_u64(body, LOAD_START), bytes_u64(body, LOAD_SIZE),
                                     bytes_after(body, LOAD_NAME));
        GArray *lines = map->pending_lines;
        if (code && lines && lines->len &&
            g_array_index(lines, CodeLine, 0).address - code->range.start <
                code->range.end - code->range.start)
            code->lines = g_steal_pointer(&map->pending_lines);
    } else if (type == RECORD_MOVE) {
        const ManagedCode *old = code_map_find(map, bytes_u64(body, MOVE_FROM));
        if (old)
            add_code(map, bytes_u64(body, MOVE_TO), bytes_u64(body, MOVE_SIZE),
                     bytes_of(old->name, strlen(old->name)));
    }
}

size_t code_map_read_jitdump(CodeMap *map, Bytes bytes)
{
    size_t size = bytes.size;
    if (!map->has_header) {
        if (size < JITDUMP_HEADER_SIZE || bytes_u32(bytes, 0) != JITDUMP_MAGIC)
            return 0;
        map->has_header = true;
        map->line_shift = bytes_u32(bytes, JITDUMP_PADDING) == V8_MARK ? V8_LINE_SHIFT : 0;
        bytes = bytes_after(bytes, bytes_u32(bytes, JITDUMP_SIZE));
    }
    for (size_t length;
         (length = bytes_u32(bytes, RECORD_SIZE)) >= RECORD_HEADER_SIZE && length <= bytes.size;
         bytes = bytes_after(bytes, length))
        read_record(map, bytes_u32(bytes, 0),
                    bytes_slice(bytes, RECORD_HEADER_SIZE, length - RECORD_HEADER_SIZE));
    return size - bytes.size;
}
