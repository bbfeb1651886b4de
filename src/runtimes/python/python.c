/* Finds CPython in a process, and tells its version. */
#include "runtimes/python/python.h"

#include "process/syscalls.h"
#include "runtimes/python/code.h"
#include "runtimes/python/collector.h"
#include "runtimes/python/frames.h"
#include "runtimes/python/recall.h"
#include "runtimes/python/stack.h"
#include "runtimes/python/threads.h"
#include "runtimes/python/waits.h"
#include "symbols/stripped_symbols.h"

enum {
    /* The bytes of Py_Version. */
    VERSION_LEVEL = 0,
    VERSION_MINOR = 2,
    VERSION_MAJOR = 3,
    /* Before this level, an alpha or a beta may be laid out in any way. */
    RELEASE_CANDIDATE = 0xc0,
};

/* The interpreter's symbols, in its module's addresses. */
typedef struct {
    uint64_t runtime, version;
    Range evaluator;
    bool is_python;
    unsigned minor; /* as far as its functions show; only from 3.11 is there a Py_Version */
} Symbols;

static void note_symbol(Symbols *symbols, const char *name, Range range)
{
    static const struct {
        const char *name;
        unsigned minor;
    } first_had[] = {{"Py_RunMain", 8}, {"PyFrame_GetBack", 9}, {"PyGC_Enable", 10}};
    if (g_str_equal(name, "_PyRuntime"))
        symbols->runtime = range.start;
    else if (g_str_equal(name, "Py_Version"))
        symbols->version = range.start;
    else if (g_str_equal(name, "_PyEval_EvalFrameDefault"))
        symbols->evaluator = range;
    symbols->is_python |= g_str_equal(name, "PyEval_EvalFrameEx") || symbols->evaluator.start;
    for (size_t i = 0; i < G_N_ELEMENTS(first_had); i++)
        if (g_str_equal(name, first_had[i].name))
            symbols->minor = MAX(symbols->minor, first_had[i].minor);
}

static void note_exported(const GElf_Sym *symbol, const char *name, void *symbols)
{
    if (symbol->st_shndx != SHN_UNDEF && strstr(name, "Py"))
        note_symbol(symbols, name, (Range){symbol->st_value, symbol->st_value + symbol->st_size});
}

static void note_table(Symbols *symbols, const SymbolTable *table)
{
    const GArray *list = symbol_table_list(table);
    for (unsigned i = 0; i < list->len; i++)
        note_symbol(symbols, g_array_index(list, Symbol, i).name,
                    g_array_index(list, Symbol, i).range);
}

/* A program that was linked with the interpreter need not export it. */
static Symbols find_symbols(Module *module)
{
    Symbols symbols = {0};
    const ElfFile *file = module ? module_file(module) : NULL;
    /* A large program exports so much that a search of the names alone is far quicker. */
    Bytes names = file ? elf_file_section_bytes(file, ".dynstr") : (Bytes){0};
    if (file && (names.size == 0 || bytes_find(names, "PyEval_", strlen("PyEval_")).size))
        list_loaded_symbols(file, note_exported, &symbols);
    if (file && !symbols.is_python && elf_file_section(file, ".PyRuntime", NULL)) {
        note_table(&symbols, module_functions(module));
        note_table(&symbols, module_variables(module));
    }
    return symbols;
}

/* The interpreter is in the program itself, or in a library with its name. */
static Placement find_interpreter(const RuntimeHost *host, Symbols *symbols)
{
    const GArray *mappings = host->process->map->mappings;
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        const char *name = mapping->header ? strrchr(mapping->path, '/') : NULL;
        if (name && (mapping_is_program(mapping) || g_str_has_prefix(name, "/libpython")))
            g_array_append_val(starts, mapping->start);
    }
    for (unsigned i = 0; i < starts->len; i++) {
        Placement place = address_space_place(host->space, g_array_index(starts, uint64_t, i));
        *symbols = find_symbols(place.module);
        if (symbols->is_python)
            return place;
    }
    return (Placement){0};
}

/* Returns 0 unless it is a release of Python 3. */
static unsigned find_minor(Module *module, const Symbols *symbols)
{
    if (!symbols->version)
        return symbols->minor;
    Bytes version =
        elf_file_bytes(module_file(module), symbols->version, symbols->version + sizeof(uint32_t));
    return bytes_u8(version, VERSION_MAJOR) == 3 &&
                   bytes_u8(version, VERSION_LEVEL) >= RELEASE_CANDIDATE
               ? bytes_u8(version, VERSION_MINOR)
               : 0;
}

static bool find_layout(const RuntimeHost *host, Placement place, const Symbols *symbols,
                        PythonLayout *layout)
{
    Bytes runtime = elf_file_bytes(module_file(place.module), symbols->runtime,
                                   symbols->runtime + DEBUG_OFFSETS_SIZE);
    return symbols->runtime && symbols->evaluator.start && host->process->arch != &arch_i386 &&
           python_layout_find(find_minor(place.module, symbols), runtime, layout);
}

static void *attach(RuntimeHost *host)
{
    Symbols symbols;
    Placement place = find_interpreter(host, &symbols);
    PythonLayout layout;
    if (!place.module)
        return NULL;
    if (!find_layout(host, place, &symbols, &layout)) {
        profile_add_note(host->profile,
                         "%s is not a 64-bit release of CPython 3.%d to 3.%d, so only its native "
                         "frames are shown.",
                         module_path(place.module), FIRST_PYTHON_MINOR, LAST_PYTHON_MINOR);
        return NULL;
    }
    Python *python = g_new(Python, 1);
    *python = (Python){
        .host = host,
        .layout = layout,
        .memory = read_cache_new(host->process, host->space),
        .module = place.module,
        .evaluator = symbols.evaluator,
        .has_symbol_table = elf_file_section(module_file(place.module), ".symtab", NULL) != NULL,
        .runtime = symbols.runtime + place.bias,
        .started_at = runtime_start_time(host),
        .directory = runtime_working_directory(host),
        .static_types = g_hash_table_new(NULL, NULL),
        .gil_holders = g_hash_table_new(NULL, NULL),
    };
    python_code_init(python);
    python_find_tid_offset(python);
    return python;
}

/* A compiler may split the evaluator, and only a symbol table shows where its other parts are. */
bool python_is_evaluator(const Python *python, const RuntimeFrame *frame)
{
    if (frame->module != python->module)
        return false;
    if (frame->module_address >= python->evaluator.start &&
        frame->module_address < python->evaluator.end)
        return true;
    const Symbol *symbol =
        python->has_symbol_table ? module_symbol_at(frame->module, frame->module_address) : NULL;
    return symbol && g_str_has_prefix(symbol->name, "_PyEval_EvalFrameDefault.");
}

static void python_free(void *data)
{
    Python *python = data;
    python_code_clear(python);
    read_cache_free(python->memory);
    g_clear_pointer(&python->recalled, g_tree_unref);
    g_hash_table_unref(python->static_types);
    g_hash_table_unref(python->gil_holders);
    g_free(python->directory);
    g_free(python);
}

static void inspect(void *data, Task *task, const GArray *frames, RuntimeThreadState *state)
{
    Python *python = data;
    if (task->unreadable != STACK_COMPLETE)
        return;
    python_begin_reading(python);
    state->thread_name = python_thread_name(python, python_thread_of(task));
    state->collection = python_collection_of(python, task, frames);
    if (task->state == THREAD_SLEEPING && syscall_is(task->process->arch, &task->call, "futex"))
        python_identify_wait(python, task, frames, state);
}

const RuntimeClass python_runtime = {
    .attach = attach,
    .free = python_free,
    .read_frames = python_read_frames,
    .managed_stack = python_managed_stack,
    .recall_stack = python_recall_stack,
    .inspect = inspect,
    .read_lock = python_read_lock,
    .count_collections = python_count_collections,
    .attaches_at_load = true,
};
