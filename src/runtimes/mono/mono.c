/* Finding Mono's compiled methods in its MonoJitInfoTable, so that mono needs no special flags. */
#include "runtimes/mono/mono.h"

#include "base/clock.h"

enum {
    TABLE_CHUNK_COUNT = 8,
    TABLE_CHUNKS = 16,
    CHUNK_COUNT = 4,
    CHUNK_ENTRIES = 24,
    CHUNK_SIZE = 64,
    MAX_CHUNKS = 65536,
    MAX_INFO_SIZE = 64,
    INFO_IS_TRAMPOLINE = 1 << 28,
    TRAMPOLINE_NAME = 16,
};

#define ADDRESS_CACHE_LIFETIME_NS NS_PER_SECOND

/* Debian's 6.8.0.105. */
static const MonoLayout default_layout = {
    .domain_table = 328,
    .info_code = 16,
    .info_size = 28,
    .info_flags = 32,
    .class_rank = 26,
    .class_instance_size = 28,
    .class_nested_in = 48,
    .class_image = 56,
    .class_name = 64,
    .class_namespace = 72,
    .class_sizes = 136,
    .class_type = 176,
    .class_generic = 224,
    .image_name = 32,
    .monitor_condition = 40,
};

typedef struct {
    uint64_t method, start, size;
    bool is_trampoline;
} JitInfo;

static uint64_t address_of(const Mono *mono, const Symbol *symbol)
{
    return symbol ? mono->program.bias + symbol->range.start : 0;
}

uint64_t mono_variable(const Mono *mono, const char *name)
{
    return address_of(mono, symbol_table_find_name(module_variables(mono->program.module), name));
}

uint64_t mono_function(const Mono *mono, const char *name)
{
    return address_of(mono, symbol_table_find_name(module_functions(mono->program.module), name));
}

static uint64_t table_of(const Mono *mono, uint64_t *chunk_count)
{
    uint64_t table = mono_word(mono, mono->domain + mono->layout.domain_table);
    *chunk_count = MIN(runtime_read(mono->host, table + TABLE_CHUNK_COUNT, sizeof(int32_t)),
                       (uint64_t)MAX_CHUNKS);
    return table;
}

static uint64_t chunk_at(const Mono *mono, uint64_t table, uint64_t index, uint64_t *count)
{
    uint64_t chunk = mono_word(mono, table + TABLE_CHUNKS + index * sizeof table);
    *count =
        MIN(runtime_read(mono->host, chunk + CHUNK_COUNT, sizeof(int32_t)), (uint64_t)CHUNK_SIZE);
    return chunk;
}

static JitInfo info_at(const Mono *mono, uint64_t chunk, uint64_t index)
{
    const MonoLayout *layout = &mono->layout;
    uint8_t buffer[MAX_INFO_SIZE];
    uint64_t address = mono_word(mono, chunk + CHUNK_ENTRIES + index * sizeof chunk);
    size_t size = layout->info_flags + sizeof(uint32_t);
    if (size > sizeof buffer || layout->info_code + sizeof(uint64_t) > size ||
        runtime_read_bytes(mono->host, address, buffer, size).size != size)
        return (JitInfo){0};
    Bytes info = bytes_of(buffer, size);
    return (JitInfo){
        .method = bytes_u64(info, 0),
        .start = bytes_u64(info, layout->info_code),
        .size = bytes_u32(info, layout->info_size),
        .is_trampoline = bytes_u32(info, layout->info_flags) & INFO_IS_TRAMPOLINE,
    };
}

/* The table's chunks, and the entries of each, are sorted by code address. */
static JitInfo search_table(const Mono *mono, uint64_t address)
{
    uint64_t low = 0, high, count, table = table_of(mono, &high);
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        if (info_at(mono, chunk_at(mono, table, middle, &count), 0).start <= address)
            low = middle;
        else
            high = middle;
    }
    uint64_t chunk = chunk_at(mono, table, low, &high);
    for (low = 0; high - low > 1;) {
        uint64_t middle = (low + high) / 2;
        if (info_at(mono, chunk, middle).start <= address)
            low = middle;
        else
            high = middle;
    }
    JitInfo info = info_at(mono, chunk, low);
    return address - info.start < info.size ? info : (JitInfo){0};
}

static ManagedCode *code_for(Mono *mono, JitInfo info)
{
    g_autofree char *key =
        g_strdup_printf("%p %p", GSIZE_TO_POINTER(info.method), GSIZE_TO_POINTER(info.start));
    ManagedCode *code = g_hash_table_lookup(mono->by_info, key);
    if (code || !info.method)
        return code;
    g_autofree char *assembly = NULL;
    g_autofree char *trampoline_name =
        info.is_trampoline
            ? runtime_read_string(mono->host, mono_word(mono, info.method + TRAMPOLINE_NAME))
            : NULL;
    g_autofree char *name = info.is_trampoline
                                ? g_strchomp(g_strconcat("(trampoline) ", trampoline_name, NULL))
                                : mono_method_name(mono, info.method, &assembly);
    if (!name)
        return NULL;
    code =
        managed_code_new(mono->host, info.start, info.size, name, assembly ? assembly : JIT_GLUE);
    code->runtime = RUNTIME_MONO;
    g_hash_table_insert(mono->by_info, g_steal_pointer(&key), code);
    return code;
}

/* Mono may change the table while we read it, so a search that finds nothing is tried once more. */
static ManagedCode *find_code(void *data, uint64_t address)
{
    Mono *mono = data;
    if (clock_now() - mono->read_at > ADDRESS_CACHE_LIFETIME_NS) {
        g_hash_table_remove_all(mono->by_address);
        mono->read_at = clock_now();
    }
    ManagedCode *code = g_hash_table_lookup(mono->by_address, GSIZE_TO_POINTER(address));
    for (int attempt = 0; !code && attempt < 2; attempt++)
        code = code_for(mono, search_table(mono, address));
    /* A dynamic method is not cached by address, since its memory is soon reused. */
    if (code && !g_str_equal(code->module, JIT_CODE))
        g_hash_table_insert(mono->by_address, GSIZE_TO_POINTER(address), code);
    return code;
}

static void list_code(void *data, GPtrArray *list)
{
    uint64_t chunk_count, table = table_of(data, &chunk_count);
    for (uint64_t c = 0; c < chunk_count; c++) {
        uint64_t count, chunk = chunk_at(data, table, c, &count);
        for (uint64_t i = 0; i < count; i++) {
            ManagedCode *code = code_for(data, info_at(data, chunk, i));
            if (code)
                g_ptr_array_add(list, code);
        }
    }
}

/* A valid MonoClass has a _byval_arg type that points back to it, and is from a .dll or .exe. */
static bool has_valid_class(const Mono *mono, uint64_t method)
{
    uint64_t class = mono_word(mono, method + sizeof method);
    g_autofree char *assembly = NULL;
    g_autofree char *name = mono_method_name(mono, method, &assembly);
    g_autofree char *image = mono_assembly_of(mono, class);
    return name && mono_word(mono, class + mono->layout.class_type) == class && image &&
           (g_str_has_suffix(image, ".dll") || g_str_has_suffix(image, ".exe"));
}

typedef enum {
    LAYOUT_WRONG,
    LAYOUT_UNPROVED, /* nothing has been compiled yet */
    LAYOUT_FITS,
} LayoutCheck;

static LayoutCheck check_layout(const Mono *mono)
{
    uint64_t chunk_count, table = table_of(mono, &chunk_count), last_start = 0;
    unsigned methods = 0;
    for (uint64_t c = 0; c < chunk_count && c < CHUNK_SIZE; c++) {
        uint64_t count, chunk = chunk_at(mono, table, c, &count);
        for (uint64_t i = 0; i < count; i++) {
            JitInfo info = info_at(mono, chunk, i);
            if (!info.start || info.start < last_start)
                return LAYOUT_WRONG;
            last_start = info.start;
            if (info.method && !info.is_trampoline && has_valid_class(mono, info.method))
                return LAYOUT_FITS;
            methods += !info.is_trampoline;
        }
    }
    return chunk_count == 0 || methods > CHUNK_SIZE ? LAYOUT_WRONG : LAYOUT_UNPROVED;
}

/* On x86-64, mono_get_root_domain only loads a variable: mov rax, [rip + offset]; ret. */
static uint64_t decode_root_variable(const Mono *mono)
{
    uint64_t function = mono_function(mono, "mono_get_root_domain");
    Bytes code = address_space_constants(mono->host->space, function);
    Bytes load = bytes_find(bytes_slice(code, 0, 16), "\x48\x8b\x05", 3);
    if (mono->host->process->arch != &arch_x86_64 || !bytes_has(load, 3, sizeof(int32_t)))
        return 0;
    return function + (load.address - code.address) + 7 +
           (uint64_t)bytes_int(load, 3, sizeof(int32_t));
}

/* The address of the pointer to the root domain; 0 if it cannot be found. */
static uint64_t find_root_variable(const Mono *mono)
{
    uint64_t variable = mono_variable(mono, "mono_root_domain");
    return variable ? variable : decode_root_variable(mono);
}

/* A program made by mkbundle contains the runtime, under the program's own name. */
static Placement find_program(const RuntimeHost *host)
{
    static const char *const globs[] = {"mono*", "libmono*-2.0.so*", "*"};
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++) {
        Placement program = runtime_find_module(host, globs[i]);
        if (program.module &&
            symbol_table_find_name(module_functions(program.module), "mono_get_root_domain"))
            return program;
    }
    return (Placement){0};
}

bool mono_is_precompiled_image(const char *path)
{
    return g_str_has_suffix(path, ".dll.so") || g_str_has_suffix(path, ".exe.so");
}

bool mono_is_present(const RuntimeHost *host)
{
    return find_program(host).module != NULL;
}

const MonoObstacle *mono_obstacle(const RuntimeHost *host)
{
    static const MonoObstacle word_size = {"it is a 32-bit build", "Run a 64-bit mono."};
    static const MonoObstacle stripped = {
        "its variables have no symbols, which only the usual x86-64 builds can do without",
        "Install its debug package (mono-runtime-dbg)."};
    Mono mono = {.host = host, .program = find_program(host)};
    if (!mono.program.module)
        return NULL;
    if (host->process->arch->word_size != sizeof(uint64_t))
        return &word_size;
    return find_root_variable(&mono) ? NULL : &stripped;
}

/* Returns NULL, with no note, for a Mono that has not finished starting. */
static void *attach(RuntimeHost *host)
{
    Mono mono = {.host = host, .program = find_program(host), .layout = default_layout};
    if (!mono.program.module)
        return NULL;
    const MonoObstacle *obstacle = mono_obstacle(host);
    if (obstacle) {
        profile_add_note(host->profile,
                         "Mono's methods, monitors and collections are not read, since %s. %s",
                         obstacle->cause, obstacle->remedy);
        return NULL;
    }
    mono.domain = mono_word(&mono, find_root_variable(&mono));
    if (!mono.domain)
        return NULL;
    LayoutCheck check = check_layout(&mono);
    if (check == LAYOUT_WRONG && mono_layout_from_dwarf(mono.program.module, &mono.layout))
        check = check_layout(&mono);
    if (check == LAYOUT_WRONG)
        profile_add_note(host->profile, "This build of Mono is not laid out as expected, so its "
                                        "own table of methods is not read. "
                                        "Install its debug package (mono-runtime-dbg).");
    if (check != LAYOUT_FITS)
        return NULL;
    mono.by_info = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    mono.by_address = g_hash_table_new(NULL, NULL);
    mono.generation = mono_variable(&mono, "sgen_current_collection_generation");
    mono.gc_stats = mono_variable(&mono, "mono_gc_stats");
    mono.collector = mono_find_collector(&mono);
    return g_memdup2(&mono, sizeof mono);
}

static void mono_free(void *data)
{
    Mono *mono = data;
    g_hash_table_unref(mono->by_info);
    g_hash_table_unref(mono->by_address);
    g_free(mono);
}

const RuntimeClass mono_runtime = {
    .attach = attach,
    .free = mono_free,
    .find_code = find_code,
    .list_code = list_code,
    .inspect = mono_inspect,
    .read_lock = mono_read_lock,
    .count_collections = mono_count_collections,
    .attaches_at_load = true,
    .compiles = true,
    .unnamed_code_advice =
        "Only Mono's root AppDomain is read. For others, start mono with --jitmap.",
};
