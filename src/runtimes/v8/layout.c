#include "runtimes/v8/layout.h"

#include "symbols/stripped_symbols.h"

#define PREFIX "v8dbg_"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define AT(member) offsetof(V8Layout, member)

/* The operands of each opcode of a frame translation, in the order of translation-opcode.h. */
#define OPERANDS_118 "5333213432103311111111111111111101111121"
#define OPERANDS_129 "53332134332100331111111111111111111101111121"
#define OPERANDS_136 "643321343331003311101111111111111111101111121"

static const V8Layout versions[] = {
    {.version = 102, .bytecode.positions = 32, .code = {16, 24, 48, 40, .shared_index = 6}},
    {.version = 108, .bytecode.positions = 32, .code = {16, 24, 48, 40, .shared_index = 6}},
    {.version = 113, .bytecode.positions = 32, .code = {16, 24, 48, 56, 40, .shared_index = 6}},
    {.version = 118,
     .bytecode.positions = 32,
     .code = {8, 16, 40, 44, 32, .shared_index = 6},
     .tables = {.operand_counts = OPERANDS_118, .begin_opcode = 12}},
    {.version = 124,
     .bytecode.positions = 24,
     .code = {8, 16, 48, 52, 40, .shared_index = 6},
     .tables = {.operand_counts = OPERANDS_118, .begin_opcode = 12}},
    {.version = 129,
     .bytecode.positions = 24,
     .code = {8, 16, 48, 52, 40, .shared_index = 6},
     .tables = {.operand_counts = OPERANDS_129, .begin_opcode = 14}},
    {.version = 136,
     .bytecode.positions = 24,
     .code = {8, 16, 52, 56, 40, .shared_index = 7},
     .tables = {.operand_counts = OPERANDS_136, .begin_opcode = 14, .safepoint_count = 4}},
    {.version = 141,
     .bytecode.positions = 24,
     .code = {8, 16, 52, 56, 40, .shared_index = 7},
     .tables = {.operand_counts = OPERANDS_136,
                .begin_opcode = 14,
                .safepoint_count = 4,
                .has_position_flags = true}},
    {.version = 146,
     .bytecode.positions = 24,
     .code = {8, 16, 52, 56, 40, .shared_index = 7},
     .tables = {.operand_counts = OPERANDS_136,
                .begin_opcode = 14,
                .safepoint_count = 4,
                .has_position_flags = true}},
};

/* Names that end in "__" go on with a type, which varies. Of two for one member, one must exist. */
static const struct {
    size_t offset;
    const char *name;
} constants[] = {
    {AT(type.shared_function), "type_SharedFunctionInfo__"},
    {AT(type.script), "type_Script__"},
    {AT(type.scope_info), "type_ScopeInfo__"},
    {AT(type.bytecode), "type_BytecodeArray__"},
    {AT(type.code), "type_Code__"},
    {AT(type.interpreter_data), "type_InterpreterData__"},
    {AT(type.debug_info), "type_DebugInfo__"},
    {AT(type.regexp), "type_JSRegExp__"},
    {AT(function.shared), "class_JSFunction__shared__"},
    {AT(function.name), "class_SharedFunctionInfo__name_or_scope_info__"},
    {AT(function.script), "class_SharedFunctionInfo__script_or_debug_info__"},
    {AT(function.script), "class_SharedFunctionInfo__script__"},
    {AT(function.scope_variables), "scopeinfo_idx_first_vars"},
    {AT(bytecode.header_size), "class_BytecodeArray__data__"},
    {AT(code.baseline_kind), "CodeKindBaseline"},
};

typedef struct {
    const ElfFile *file;
    uint32_t values[G_N_ELEMENTS(constants)];
    uint32_t major, minor, tagged_size, stream_type;
    Range bytecode_sizes;
} Exports;

/* A variable that is 0 has no bytes in the file. */
static uint32_t value_of(const ElfFile *file, const GElf_Sym *symbol)
{
    return bytes_u32(elf_file_bytes(file, symbol->st_value, symbol->st_value + sizeof(uint32_t)),
                     0);
}

static void note_export(const GElf_Sym *symbol, const char *name, void *data)
{
    Exports *exports = data;
    if (g_str_equal(name, "_ZN2v88internal7Version6major_E"))
        exports->major = value_of(exports->file, symbol);
    else if (g_str_equal(name, "_ZN2v88internal7Version6minor_E"))
        exports->minor = value_of(exports->file, symbol);
    else if (g_str_equal(name, BYTECODE_SIZES))
        exports->bytecode_sizes = (Range){symbol->st_value, symbol->st_value + symbol->st_size};
    if (!g_str_has_prefix(name, PREFIX))
        return;
    name += strlen(PREFIX);
    if (g_str_equal(name, "TaggedSize"))
        exports->tagged_size = value_of(exports->file, symbol);
    if (g_str_has_prefix(name, "type_InstructionStream__"))
        exports->stream_type = value_of(exports->file, symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (g_str_has_prefix(name, constants[i].name))
            exports->values[i] = value_of(exports->file, symbol);
}

bool v8_is_in(Module *module)
{
    const ElfFile *file = module ? module_file(module) : NULL;
    return file && bytes_find(elf_file_section_bytes(file, ".dynstr"), PREFIX, strlen(PREFIX)).size;
}

static bool fill_in(const Exports *exports, V8Layout *layout)
{
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (exports->values[i])
            memcpy((char *)layout + constants[i].offset, &exports->values[i], sizeof(uint32_t));
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (!bytes_u32(bytes_of(layout, sizeof *layout), constants[i].offset))
            return false;
    /* Up to 10.8 the machine code is inside the Code object. */
    layout->type.stream = exports->stream_type ? exports->stream_type : layout->type.code;
    layout->code.maglev_kind = layout->code.baseline_kind + 1;
    layout->code.turbofan_kind = layout->code.baseline_kind + 2;
    return true;
}

/*
 * From V8 13 a stripped build has no symbol for the table. Each of its three rows starts with the
 * sizes of the prefixes and of the debugger's breaks, and opcodes are bytes.
 */
static Bytes search_for_bytecode_sizes(const ElfFile *file)
{
    static const uint8_t narrow[] = {1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 6},
                         wide[] = {1, 1, 1, 1, 1, 3, 5, 7, 9, 7, 9};
    Bytes table = bytes_find(elf_file_section_bytes(file, ".rodata"), narrow, sizeof narrow);
    Bytes second =
        bytes_find(bytes_slice(table, 0, UINT8_MAX + 1 + sizeof wide), wide, sizeof wide);
    return bytes_slice(table, 0, second.size ? 3 * (second.address - table.address) : 0);
}

bool v8_layout_find(Module *module, V8Layout *layout)
{
    Exports exports = {.file = module_file(module)};
    list_loaded_symbols(exports.file, note_export, &exports);
    const V8Layout *known = versions;
    while (known < versions + G_N_ELEMENTS(versions) &&
           known->version != exports.major * 10 + exports.minor)
        known++;
    if (known == versions + G_N_ELEMENTS(versions) || exports.tagged_size != sizeof(uint64_t))
        return false;
    *layout = *known;
    const Symbol *hidden = exports.bytecode_sizes.start
                               ? NULL
                               : symbol_table_find_name(module_variables(module), BYTECODE_SIZES);
    Range sizes = hidden ? hidden->range : exports.bytecode_sizes;
    layout->tables.bytecode_sizes = sizes.start
                                        ? elf_file_bytes(exports.file, sizes.start, sizes.end)
                                        : search_for_bytecode_sizes(exports.file);
    return fill_in(&exports, layout);
}
