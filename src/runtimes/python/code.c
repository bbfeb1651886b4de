#include "runtimes/python/code.h"

#include <limits.h>

#include "profile/paths.h"
#include "runtimes/python/line_table.h"
#include "runtimes/python/objects.h"

enum {
    MAX_NAME_LENGTH = 512,
    MAX_LINE_TABLE_SIZE = 2 << 20,
    LINE_ENTRY_SIZE = 32,
    MAX_CACHED_SIZE = 64 << 20,
    MAX_ARGUMENTS = 16,
    MIN_CHECKS = 4, /* at separate times, before code is trusted to stay */
    MAX_CELLS = 64,
    COMPARED_TABLE_SIZE = 256,
    CELL_NAMES = 16,        /* the offset of co_cellvars from co_varnames */
    KEYWORD_ONLY_COUNT = 8, /* its offset from co_argcount */
    REFERENCE_TAG = 3,      /* from 3.14, the low bits of a variable are not part of its address */
};

/* Long enough for the check at a warm-up to spare the pause that follows it. */
#define CHECK_LIFETIME_NS (250 * NS_PER_US)
/* Code that has stayed for this long is not one of a series at its address. */
#define REPLACEMENT_MEMORY_NS NS_PER_SECOND

static void code_object_free(void *data)
{
    CodeObject *code = data;
    g_bytes_unref(code->line_table);
    g_hash_table_unref(code->lines);
    g_free(code);
}

void python_code_init(Python *python)
{
    python->code_objects = g_hash_table_new_full(NULL, NULL, NULL, code_object_free);
}

void python_code_clear(Python *python)
{
    g_hash_table_unref(python->code_objects);
}

static const ManagedCode *intern_function(Python *python, const char *name, const char *file)
{
    return source_code(python->host, (ManagedCode){.name = name,
                                                   .module = file,
                                                   .file = file,
                                                   .directory = python->directory,
                                                   .runtime = RUNTIME_PYTHON,
                                                   .loaded_after = python->started_at});
}

/* NULL unless the object is bytes. */
static GBytes *read_bytes(const Python *python, uint64_t object, size_t limit)
{
    if (!python_has_type(python, object, "bytes"))
        return NULL;
    size_t size = MIN(python_length(python, object), limit);
    g_autofree void *data = g_malloc(size);
    return read_cache_get(python->memory, object + python->layout.bytes_data, data, size)
               ? g_bytes_new_take(g_steal_pointer(&data), size)
               : NULL;
}

static CodeObject *read_code(Python *python, CodeIdentity identity)
{
    g_autofree char *name = python_string(python, identity.name, MAX_NAME_LENGTH),
                    *file = python_string(python, identity.file, PATH_MAX);
    GBytes *table =
        name && file ? read_bytes(python, identity.line_table, MAX_LINE_TABLE_SIZE) : NULL;
    if (!table)
        return NULL;
    const ManagedCode *function = intern_function(python, name, file);
    CodeObject code = {
        .identity = identity,
        .function = function,
        .line_table = table,
        .is_short_lived = g_str_equal(name, "<module>") ||
                          (file[0] == '<' && !g_str_has_prefix(file, "<frozen ")),
        .is_hidden = g_str_equal(name, "__init__") && g_str_equal(file, name),
        .is_thread_start = python_function_is(file, name, "threading.py", "_bootstrap"),

        .read_at = clock_now(),
        .checked_at = clock_now(),
        .lines = g_hash_table_new(NULL, NULL),
    };
    return g_memdup2(&code, sizeof code);
}

/* Code that is freed is often followed by other code with all its parts at the same places. */
static bool has_same_contents(const Python *python, const CodeObject *code)
{
    g_autofree char *name = python_string(python, code->identity.name, MAX_NAME_LENGTH),
                    *file = python_string(python, code->identity.file, PATH_MAX);
    g_autoptr(GBytes) start = read_bytes(python, code->identity.line_table, COMPARED_TABLE_SIZE);
    Bytes table = bytes_of_copy(code->line_table);
    return g_strcmp0(name, code->function->name) == 0 &&
           g_strcmp0(file, code->function->module) == 0 && start &&
           python_length(python, code->identity.line_table) == table.size &&
           bytes_match(table, 0, g_bytes_get_data(start, NULL), g_bytes_get_size(start));
}

/* The check's reads are kept out of the cache's plan, since most reads do not repeat it. */
static bool is_current(const Python *python, CodeObject *code)
{
    if (code->checked_in == python->read_count)
        return true;
    code->checked_in = python->read_count;
    int64_t now = clock_now();
    code->has_replaced_other &= now - code->read_at < REPLACEMENT_MEMORY_NS;
    if (code->is_short_lived || code->has_replaced_other)
        return has_same_contents(python, code);
    if (code->checks >= MIN_CHECKS && now - code->checked_at < CHECK_LIFETIME_NS)
        return true;
    read_cache_set_planning(python->memory, false);
    bool is_same = has_same_contents(python, code);
    read_cache_set_planning(python->memory, true);
    code->checks += code->checks < MIN_CHECKS && now - code->checked_at >= CHECK_LIFETIME_NS;
    code->checked_at = now;
    return is_same;
}

static void remember(Python *python, uint64_t address, CodeObject *code)
{
    size_t size = sizeof *code + g_bytes_get_size(code->line_table);
    python->cached_size += size;
    if (python->cached_size > MAX_CACHED_SIZE) {
        g_hash_table_remove_all(python->code_objects);
        python->cached_size = size;
    }
    g_hash_table_insert(python->code_objects, GSIZE_TO_POINTER(address), code);
}

CodeObject *python_code_at(Python *python, uint64_t address)
{
    const PythonLayout *layout = &python->layout;
    if (!python_has_type(python, address, "code"))
        return NULL;
    CodeIdentity identity = {
        python_word(python, address + layout->code_file),
        python_word(python, address + layout->code_name),
        python_word(python, address + layout->code_lines),
        read_cache_uint(python->memory, address + layout->code_first_line, sizeof(int32_t)),
    };
    CodeObject *code = g_hash_table_lookup(python->code_objects, GSIZE_TO_POINTER(address));
    if (code && memcmp(&code->identity, &identity, sizeof identity) == 0 &&
        is_current(python, code))
        return code;
    CodeObject *fresh = read_code(python, identity);
    if (!fresh) {
        g_hash_table_remove(python->code_objects, GSIZE_TO_POINTER(address));
        return NULL;
    }
    fresh->has_replaced_other = code != NULL;
    python->work_left -= (int64_t)g_bytes_get_size(fresh->line_table);
    remember(python, address, fresh);
    return fresh;
}

unsigned python_code_line(Python *python, CodeObject *code, int64_t offset)
{
    void *key = GSIZE_TO_POINTER(offset), *line;
    if (!g_hash_table_lookup_extended(code->lines, key, NULL, &line)) {
        Bytes table = bytes_of_copy(code->line_table);
        line = GUINT_TO_POINTER(python_line_at(python->layout.minor, table,
                                               (int32_t)code->identity.first_line, offset));
        g_hash_table_insert(code->lines, key, line);
        python->work_left -= (int64_t)table.size;
        python->cached_size += LINE_ENTRY_SIZE;
    }
    return GPOINTER_TO_UINT(line);
}

uint64_t python_local(const Python *python, uint64_t locals, unsigned index)
{
    uint64_t object =
        python_word(python, locals + index * sizeof(uint64_t)) & ~(uint64_t)REFERENCE_TAG;
    /* A variable that an inner function uses is kept in a cell. */
    return python_has_type(python, object, "cell")
               ? python_word(python, object + python_header_size(&python->layout))
               : object;
}

/* To 3.10 a parameter that an inner function uses moves to a cell, after the other variables. */
static unsigned find_variable(const Python *python, uint64_t code, unsigned index)
{
    const PythonLayout *layout = &python->layout;
    uint64_t names = python_word(python, code + layout->code_local_names);
    uint64_t cells =
        layout->minor <= 10 ? python_word(python, code + layout->code_local_names + CELL_NAMES) : 0;
    uint64_t name = python_word(python, names + layout->tuple_items + index * sizeof name);
    for (unsigned i = 0; cells && i < MIN(python_length(python, cells), (uint64_t)MAX_CELLS); i++)
        if (python_word(python, cells + layout->tuple_items + i * sizeof name) == name)
            return (unsigned)python_length(python, names) + i;
    return index;
}

void python_code_read_arguments(const Python *python, uint64_t code, uint64_t locals,
                                unsigned depth, GArray *arguments)
{
    const PythonLayout *layout = &python->layout;
    Profile *profile = python->host->profile;
    uint64_t counts = code + layout->code_argument_count,
             count = read_cache_uint(python->memory, counts, sizeof(int32_t)) +
                     read_cache_uint(python->memory, counts + KEYWORD_ONLY_COUNT, sizeof(int32_t)),
             names = python_word(python, code + layout->code_local_names) + layout->tuple_items;
    for (unsigned i = 0; i < MIN(count, (uint64_t)MAX_ARGUMENTS); i++) {
        g_autofree char *name = python_string(python, python_word(python, names + i * sizeof names),
                                              MAX_NAME_LENGTH),
                        *value = python_value_text(
                            python, python_local(python, locals, find_variable(python, code, i)));
        /* A comprehension has a parameter named ".0". */
        if (!name || !value || name[0] == '.')
            continue;
        Argument argument = {depth, 0, profile_string(profile, name),
                             profile_string(profile, value)};
        g_array_append_val(arguments, argument);
    }
}
