/* The reader of Go's pclntab, on a table written by hand and on damaged copies of it. */
#include "runtimes/go/go_table.h"
#include "process/files.h"
#include "support/suites.h"

enum {
    TEXT = 0x401000,
};

/* Go 1.18's layout for 64 bits. */
typedef struct {
    uint32_t magic;
    uint8_t padding[2], pc_quantum, word_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names_at, units_at, files_at, values_at, index_at;
    char names[32];
    uint32_t units[1];
    char files[8];
    uint8_t values[12];
    uint32_t index[5];
    struct {
        uint32_t start, name, unused[3], files, lines, table_count, unit, flags;
    } records[2];
} Table;

#define RECORD_AT(i) (offsetof(Table, records[i]) - offsetof(Table, index))

/* main.work has 16 bytes at line 7 and 16 at line 9; runtime.goexit has 16 bytes and no lines. */
static const Table intact = {
    .magic = 0xfffffff0,
    .pc_quantum = 1,
    .word_size = 8,
    .function_count = 2,
    .names_at = offsetof(Table, names),
    .units_at = offsetof(Table, units),
    .files_at = offsetof(Table, files),
    .values_at = offsetof(Table, values),
    .index_at = offsetof(Table, index),
    .names = "main.work\0runtime.goexit",
    .files = "main.go",
    .values = {0, 2, 32, 0, 16, 16, 4, 16, 0},
    .index = {0, RECORD_AT(0), 32, RECORD_AT(1), 48},
    .records = {{.files = 1, .lines = 4}, {.start = 32, .name = 10}},
};

/* Describes the function at TEXT + `offset` as "name start-end file:line...", or as "none". */
static char *look_up(const Table *table, size_t size, uint64_t offset)
{
    g_autofree void *copy = g_memdup2(table, size); /* so that ASan sees a read past `size` */
    if (!go_table_is_supported(bytes_of(copy, size), 8))
        return g_strdup("unsupported");
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GPtrArray) list = managed_code_list_new();
    g_autoptr(FileView) files = file_view_new_at(NULL, 0, 0, NULL);
    RuntimeHost host = {
        .profile = profile, .process = &(Process){.files = files}, .code_list = list};
    g_autoptr(GoTable) go = go_table_new(&host, bytes_of(copy, size), (Bytes){0}, "/program", TEXT);
    const ManagedCode *code = go_table_find(go, TEXT + offset);
    if (!code)
        return g_strdup("none");
    ck_assert(code->range.start <= TEXT + offset && TEXT + offset < code->range.end);
    GString *text = g_string_new(code->name);
    g_string_append_printf(text, " %u-%u", (unsigned)(code->range.start - TEXT),
                           (unsigned)(code->range.end - TEXT));
    for (unsigned i = 0; i < code->lines->len; i++) {
        const CodeLine *line = &g_array_index(code->lines, CodeLine, i);
        g_string_append_printf(text, " %s:%u", line->file ? line->file : "?", line->line);
    }
    return g_string_free(text, false);
}

static void assert_found(const Table *table, uint64_t offset, const char *expected)
{
    g_autofree char *found = look_up(table, sizeof *table, offset);
    ck_assert_str_eq(found, expected);
}

TEST(an_intact_go_table_gives_names_and_lines)
{
    assert_found(&intact, 31, "main.work 0-32 main.go:7 main.go:9");
    assert_found(&intact, 32, "runtime.goexit 32-48 ?:0");
    assert_found(&intact, 48, "none");
    assert_found(&intact, UINT64_MAX, "none");
}

/* Each overwrites 32 bits. */
static const struct {
    size_t offset;
    uint32_t value;
    const char *expected;
} damages[] = {
    {offsetof(Table, magic), 0xfffffffa, "unsupported"},          /* Go 1.16 */
    {offsetof(Table, padding), 0x04010000, "unsupported"},        /* words of 4 bytes */
    {offsetof(Table, padding), 0x08000000, "main.work 0-32 ?:0"}, /* a pc quantum of 0 */
    {offsetof(Table, function_count), 0, "none"},
    {offsetof(Table, function_count), UINT32_MAX, "none"},
    {offsetof(Table, index_at), UINT32_MAX, "none"},
    {offsetof(Table, names_at), UINT32_MAX, " 0-32 main.go:7 main.go:9"},
    {offsetof(Table, files_at), UINT32_MAX, "main.work 0-32 :7 :9"},
    {offsetof(Table, values_at), UINT32_MAX, "main.work 0-32 ?:0"},
    {offsetof(Table, index[2]), UINT32_MAX, "main.work 0-4294967295 main.go:7 main.go:9 ?:0"},
    {offsetof(Table, records[0].lines), UINT32_MAX, "main.work 0-32 main.go:0"},
};

TEST_EACH(a_damaged_field_of_a_go_table_loses_only_what_depends_on_it, G_N_ELEMENTS(damages))
{
    Table table = intact;
    memcpy((char *)&table + damages[_i].offset, &damages[_i].value, sizeof(uint32_t));
    assert_found(&table, 20, damages[_i].expected);
}

TEST(a_truncated_go_table_has_no_function_until_its_index_is_complete)
{
    for (size_t size = 0; size < sizeof intact; size++) {
        g_autofree char *found = look_up(&intact, size, 20);
        ck_assert_msg(g_str_has_prefix(found, size < 8                          ? "unsupported"
                                              : size < offsetof(Table, records) ? "none"
                                                                                : "main.work 0-32"),
                      "%zu bytes gave %s", size, found);
    }
}
