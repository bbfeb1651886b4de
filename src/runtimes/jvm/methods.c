#include "runtimes/jvm/methods.h"

#include "profile/java_names.h"

/* Classes are unloaded by collections, but a concurrent cycle may do so without being counted. */
#define MAX_UNCHECKED_NS (100 * NS_PER_MS)

enum {
    MAX_SYMBOL_LENGTH = 1024,
    MAX_CACHED = 1 << 17,
    MAX_LINES = 1 << 16,
    MAX_CACHED_LINES = 1 << 22,
    ACC_NATIVE = 0x100,
    HAS_LINES = 1,
    /* A byte of a line table is 5 bits of index and 3 of line, or else this and two numbers. */
    LONG_LINE_ENTRY = 0xff,
    LINE_BITS = 3,
};

typedef struct {
    uint32_t index, line;
} Line;

/* What tells a Method from a later one at its address. */
typedef struct {
    uint64_t constant_part, pool, klass, class_name, name;
} Identity;

typedef struct {
    JavaMethod method;
    Identity identity;
    uint32_t collections;
    int64_t checked_at;
} Entry;

struct JvmMethods {
    GHashTable *entries; /* Entry, by address */
    size_t line_count;   /* in all of them */
};

static void entry_free(void *data)
{
    g_array_unref(((Entry *)data)->method.lines);
    g_free(data);
}

struct JvmMethods *jvm_methods_new(void)
{
    struct JvmMethods methods = {g_hash_table_new_full(NULL, NULL, NULL, entry_free), 0};
    return g_memdup2(&methods, sizeof methods);
}

void jvm_methods_free(struct JvmMethods *methods)
{
    g_hash_table_unref(methods->entries);
    g_free(methods);
}

char *jvm_symbol(const Jvm *jvm, uint64_t symbol)
{
    char text[MAX_SYMBOL_LENGTH];
    size_t length = MIN(jvm_u16(jvm, symbol + jvm->layout.pool.symbol_length), sizeof text);
    return length &&
                   read_cache_get(jvm->memory, symbol + jvm->layout.pool.symbol_text, text, length)
               ? g_strndup(text, length)
               : NULL;
}

static uint64_t pool_slot(const Jvm *jvm, uint64_t pool, unsigned index)
{
    const JvmLayout *layout = &jvm->layout;
    return index > 0 && index < jvm_u32(jvm, pool + layout->pool.length)
               ? jvm_word(jvm, pool + layout->pool.size + index * sizeof(uint64_t))
               : 0;
}

char *jvm_pool_symbol(const Jvm *jvm, uint64_t pool, unsigned index)
{
    return jvm_symbol(jvm, pool_slot(jvm, pool, index));
}

/* A hidden class ends in its address, and a lambda's in a serial number, which differ by run. */
char *jvm_class_name(const Jvm *jvm, uint64_t klass)
{
    char *name = jvm_symbol(jvm, jvm_word(jvm, klass + jvm->layout.klass.name));
    char *lambda = name ? strstr(name, "$$Lambda") : NULL,
         *hidden = name ? strstr(name, "+0x") : NULL;
    if (lambda)
        lambda[strlen("$$Lambda")] = '\0';
    if (hidden)
        *hidden = '\0';
    return name ? g_strdelimit(name, "/", '.') : NULL;
}

static Identity read_identity(const Jvm *jvm, uint64_t address)
{
    const JvmLayout *layout = &jvm->layout;
    Identity is = {.constant_part = jvm_word(jvm, address + layout->method.constant_part)};
    is.pool = jvm_word(jvm, is.constant_part + layout->method.pool);
    is.klass = jvm_word(jvm, is.pool + layout->pool.holder);
    is.class_name = jvm_word(jvm, is.klass + layout->klass.name);
    is.name = pool_slot(jvm, is.pool, jvm_u16(jvm, is.constant_part + layout->method.name));
    return is;
}

/* As "com/acme/Shop.java", from the package and the SourceFile attribute; NULL without that. */
static char *source_path(const Jvm *jvm, const Identity *is, const char *class_name)
{
    const JvmLayout *layout = &jvm->layout;
    uint64_t at = layout->version >= 17 ? is->pool + layout->pool.source_file
                                        : is->klass + layout->klass.source_file;
    g_autofree char *file = jvm_pool_symbol(jvm, is->pool, jvm_u16(jvm, at));
    const char *dot = strrchr(class_name, '.');
    g_autofree char *package = g_strndup(class_name, dot ? (size_t)(dot + 1 - class_name) : 0);
    if (!file || strchr(file, '/'))
        return g_steal_pointer(&file);
    return g_strconcat(g_strdelimit(package, ".", '/'), file, NULL);
}

static const ManagedCode *code_of(const Jvm *jvm, const Identity *is)
{
    g_autofree char *class_name = jvm_class_name(jvm, is->klass), *own = jvm_symbol(jvm, is->name);
    if (!class_name || !own)
        return NULL;
    g_autofree char *name = g_strconcat(class_name, ".", own, NULL);
    g_autofree char *file = source_path(jvm, is, class_name);
    bool is_library = java_name_is_library(name);
    return source_code(jvm->host, (ManagedCode){.name = name,
                                                .module = is_library ? JIT_LIBRARY : JIT_CODE,
                                                .file = file,
                                                .directory = is_library ? NULL : jvm->directory,
                                                .runtime = RUNTIME_JVM,
                                                .loaded_after = jvm->started_at});
}

static uint32_t next_signed(const Jvm *jvm, uint64_t *address)
{
    uint32_t zigzag = jvm_stream_next(jvm, address);
    return (zigzag >> 1) ^ -(zigzag & 1);
}

static void read_lines(const Jvm *jvm, uint64_t address, GArray *lines)
{
    Line line = {0};
    for (uint8_t byte; lines->len < MAX_LINES && (byte = jvm_u8(jvm, address++));) {
        line.index += byte == LONG_LINE_ENTRY ? next_signed(jvm, &address) : byte >> LINE_BITS;
        line.line +=
            byte == LONG_LINE_ENTRY ? next_signed(jvm, &address) : byte % (1U << LINE_BITS);
        g_array_append_val(lines, line);
    }
}

static Entry *read_entry(const Jvm *jvm, uint64_t address, const Identity *is)
{
    const JvmLayout *layout = &jvm->layout;
    const ManagedCode *code = code_of(jvm, is);
    if (!code)
        return NULL;
    uint64_t start = is->constant_part + layout->method.size;
    Entry entry = {
        .method = {code,
                   {start, start + jvm_u16(jvm, is->constant_part + layout->method.code_size)},
                   jvm_u16(jvm, address + layout->method.access) & ACC_NATIVE,
                   g_array_new(false, false, sizeof(Line))},
        .identity = *is};
    if (jvm_u8(jvm, is->constant_part + layout->method.flags) & HAS_LINES)
        read_lines(jvm, entry.method.bytecode.end, entry.method.lines);
    return g_memdup2(&entry, sizeof entry);
}

const JavaMethod *jvm_method(Jvm *jvm, uint64_t address)
{
    GHashTable *entries = jvm->methods->entries;
    Entry *entry = g_hash_table_lookup(entries, GSIZE_TO_POINTER(address));
    if (entry && entry->collections == jvm->collections &&
        jvm->epoch_began - entry->checked_at < MAX_UNCHECKED_NS)
        return &entry->method;
    Identity identity = read_identity(jvm, address);
    if (!entry || memcmp(&identity, &entry->identity, sizeof identity) != 0) {
        entry = address % sizeof address == 0 ? read_entry(jvm, address, &identity) : NULL;
        if (!entry)
            return NULL;
        if (g_hash_table_size(entries) == MAX_CACHED ||
            jvm->methods->line_count > MAX_CACHED_LINES) {
            g_hash_table_remove_all(entries);
            jvm->methods->line_count = 0;
        }
        jvm->methods->line_count += entry->method.lines->len;
        g_hash_table_insert(entries, GSIZE_TO_POINTER(address), entry);
    }
    entry->collections = jvm->collections;
    entry->checked_at = jvm->epoch_began;
    return &entry->method;
}

/* As Method::line_number_from_bci: the table need not be in order. */
unsigned java_method_line(const JavaMethod *method, unsigned index)
{
    Line best = {0};
    for (unsigned i = 0; i < method->lines->len; i++) {
        Line line = g_array_index(method->lines, Line, i);
        if (line.index == index)
            return line.line;
        if (line.index < index && line.index >= best.index)
            best = line;
    }
    return best.line;
}
