#include "runtimes/go/go.h"

#include "base/clock.h"
#include "runtimes/go/threads.h"

#define LAYOUT_RETRY_NS (5 * NS_PER_MS)
/* By then even a program that was started under load has set its runtime up. */
#define MAX_START_NS (2 * NS_PER_SECOND)

/* Indexes of words in the runtime's moduledata, which says where all else is. */
enum {
    MODULE_TABLE = 0,
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
    MAX_DATA_SIZE = 64 << 20,
    VERSION_OFFSET = 32, /* in .go.buildinfo, of the version's length and then its text */
    MIN_MINOR_VERSION = 19,
    MAX_MINOR_VERSION = 26,
};

static Bytes file_bytes_at(Placement program, uint64_t address)
{
    return elf_file_bytes(module_file(program.module), address - program.bias, UINT64_MAX);
}

/* Returns NULL unless a moduledata starts at `data`. Its first two words confirm each other. */
static GoTable *open_table(RuntimeHost *host, Placement program, Bytes data)
{
    size_t word = host->process->arch->word_size;
    uint64_t address = bytes_uint(data, MODULE_TABLE * word, word),
             names = bytes_uint(data, MODULE_NAMES * word, word);
    Bytes table = names > address ? file_bytes_at(program, address) : (Bytes){0};
    if (!go_table_is_supported(table, (unsigned)word) ||
        names - address != go_table_names_offset(table))
        return NULL;
    size_t field =
        go_table_is_from_1_20(table) ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18;
    return go_table_new(host, table, file_bytes_at(program, bytes_uint(data, field * word, word)),
                        module_path(program.module), bytes_uint(data, MODULE_TEXT * word, word));
}

/* The section is read from the process, since the loader relocates its pointers. */
static GoTable *search_section(RuntimeHost *host, Placement program, const char *name)
{
    Bytes section = elf_file_section_bytes(module_file(program.module), name);
    size_t size = MIN(section.size, (size_t)MAX_DATA_SIZE);
    g_autofree void *copy = g_malloc(size);
    Bytes data = runtime_read_bytes(host, program.bias + section.address, copy, size);
    GoTable *table = NULL;
    for (; !table && data.size > 0; data = bytes_after(data, host->process->arch->word_size))
        table = open_table(host, program, data);
    return table;
}

/* As "go1.19.8". The caller frees it. */
static char *version_of(Placement program)
{
    Bytes info = elf_file_section_bytes(module_file(program.module), ".go.buildinfo");
    Bytes text = bytes_slice(info, VERSION_OFFSET + 1, bytes_u8(info, VERSION_OFFSET));
    return bytes_find(text, "go1.", strlen("go1.")).size
               ? g_strndup((const char *)text.data, text.size)
               : g_strdup("an old Go");
}

static void note_unknown(const RuntimeHost *host, Placement program)
{
    g_autofree char *version = version_of(program);
    profile_add_note(
        host->profile,
        "The goroutines of %s, built by %s, cannot be read, so those that wait are not shown. "
        "stackshot reads those of 64-bit programs from Go 1.%d to 1.%d.",
        module_name(program.module), version, MIN_MINOR_VERSION, MAX_MINOR_VERSION);
}

/* An exec keeps the process's age, so this goes by the second thread, which the runtime starts. */
static bool has_started(const Process *process)
{
    const Task *second = process->tasks->len > 1 ? process->tasks->pdata[1] : NULL;
    return process->dump ||
           (second && second->refresh_count > 0 && procfs_age_ns(&second->stat) > MAX_START_NS);
}

/*
 * The table need not have a section of its own, and with cgo, Go's code is not the first in .text.
 * From Go 1.26 only the moduledata says where that starts.
 */
static void *attach(RuntimeHost *host)
{
    const Mapping *mapping = runtime_program_mapping(host);
    Placement program = mapping ? address_space_place(host->space, mapping->start) : (Placement){0};
    if (!program.module || !module_is_go(program.module))
        return NULL;
    GoTable *table = search_section(host, program, ".go.module");
    table = table ? table : search_section(host, program, ".noptrdata");
    if (!table) {
        if (has_started(host->process))
            note_unknown(host, program);
        return NULL;
    }
    host->process->has_frame_chain = true;
    Go go = {.host = host,
             .program = program,
             .table = table,
             .places = g_hash_table_new_full(NULL, NULL, NULL, g_free),
             .lock_lines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return g_memdup2(&go, sizeof go);
}

static void free_go(void *data)
{
    Go *go = data;
    go_table_free(go->table);
    g_hash_table_unref(go->places);
    g_hash_table_unref(go->lock_lines);
    g_clear_pointer(&go->lock_calls, g_hash_table_unref);
    g_free(go);
}

static ManagedCode *find_code(void *go, uint64_t address)
{
    return go_table_find(((Go *)go)->table, address);
}

const RuntimeClass go_runtime = {.attach = attach,
                                 .free = free_go,
                                 .find_code = find_code,
                                 .read_frames = go_thread_read,
                                 .attaches_at_load = true};

Go *go_of(const Runtimes *runtimes)
{
    return runtimes_attached(runtimes, &go_runtime);
}

static bool is_known_version(const Go *go)
{
    g_autofree char *version = version_of(go->program);
    const char *minor = strstr(version, "go1.");
    uint64_t number = minor ? g_ascii_strtoull(minor + strlen("go1."), NULL, 10) : 0;
    return number >= MIN_MINOR_VERSION && number <= MAX_MINOR_VERSION &&
           go->host->process->arch->data_address;
}

bool go_has_layout(Go *go)
{
    if (go->layout_state != LAYOUT_NOT_YET || clock_now() - go->layout_tried_at < LAYOUT_RETRY_NS)
        return go->layout_state == LAYOUT_FOUND;
    bool is_known = is_known_version(go), is_last_try = has_started(go->host->process);
    if (is_known && go_layout_find(go, &go->layout)) {
        go->layout_state = LAYOUT_FOUND;
        go->host->process->has_small_stacks = go->host->process->managed_reader.data == go;
    } else if (!is_known || is_last_try) {
        go->layout_state = LAYOUT_UNKNOWN;
        note_unknown(go->host, go->program);
    }
    go->layout_tried_at = clock_now();
    return go->layout_state == LAYOUT_FOUND;
}

bool go_read(const Go *go, uint64_t address, void *buffer, size_t size)
{
    return runtime_read_bytes(go->host, address, buffer, size).size == size ||
           (go->host->process->dump &&
            bytes_read(address_space_constants(go->host->space, address), 0, buffer, size));
}

uint64_t go_read_word(const Go *go, uint64_t address)
{
    uint64_t word;
    return go_read(go, address, &word, sizeof word) ? word : 0;
}

Bytes go_code(const Go *go, Range function)
{
    Bytes code =
        bytes_slice(file_bytes_at(go->program, function.start), 0, function.end - function.start);
    code.address = function.start;
    return code;
}
