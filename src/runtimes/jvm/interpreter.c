#include "runtimes/jvm/interpreter.h"

enum {
    MAX_SIZE = 4 << 20, /* it has about 100 KB */
    LEAVE = 0xc9,
    POP = 0x58,
    REX_B = 0x41,
};

typedef struct {
    Range code;
    bool is_method_entry, is_return;
} Codelet;

struct JvmInterpreter {
    Bytes code;
    GArray *codelets;   /* Codelet, by address */
    GHashTable *places; /* InterpreterPlace, by pc */
};

static void list_codelets(const Jvm *jvm, struct JvmInterpreter *interpreter)
{
    const typeof(jvm->layout.codelet) *at = &jvm->layout.codelet;
    uint64_t alignment = jvm->flags.code_alignment;
    uint32_t size;
    for (Bytes rest = interpreter->code; (size = bytes_u32(rest, at->size)) > at->header_size;
         rest = bytes_after(rest, size)) {
        const char *about = jvm_constant_string(jvm, bytes_u64(rest, at->description));
        Codelet codelet = {
            {(rest.address + at->header_size + alignment - 1) / alignment * alignment,
             rest.address + size},
            about && g_str_has_prefix(about, "method entry point"),
            about && strstr(about, "return entry points")};
        g_array_append_val(interpreter->codelets, codelet);
    }
}

struct JvmInterpreter *jvm_interpreter_new(const Jvm *jvm)
{
    const JvmLayout *layout = &jvm->layout;
    uint64_t queue = jvm_word(jvm, layout->statics.interpreter),
             start = jvm_word(jvm, queue + layout->codelet.buffer);
    size_t size = MIN(jvm_u32(jvm, queue + layout->codelet.end), (unsigned)MAX_SIZE);
    void *copy = g_malloc(size);
    struct JvmInterpreter interpreter = {runtime_read_bytes(jvm->host, start, copy, size),
                                         g_array_new(false, false, sizeof(Codelet)),
                                         g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    list_codelets(jvm, &interpreter);
    return g_memdup2(&interpreter, sizeof interpreter);
}

void jvm_interpreter_free(struct JvmInterpreter *interpreter)
{
    g_free((void *)interpreter->code.data);
    g_array_unref(interpreter->codelets);
    g_hash_table_unref(interpreter->places);
    g_free(interpreter);
}

bool jvm_is_interpreting(const Jvm *jvm, uint64_t pc)
{
    return pc - jvm->interpreter->code.address < jvm->interpreter->code.size;
}

static int dwarf_number(uint8_t rex, uint8_t low_bits)
{
    static const int first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return rex & 1 ? 8 + low_bits % 8 : first_eight[low_bits % 8];
}

/*
 * A method is left by: leave; pop R; mov rsp, S; and soon after, jmp R. If `code` begins so, sets
 * `place` for a pc after the leave, and returns the address of the jump.
 */
static uint64_t match_exit(Bytes code, uint64_t pc, InterpreterPlace *place)
{
    if (bytes_u8(code, 0) != LEAVE)
        return 0;
    uint8_t rex = bytes_u8(code, 1) == REX_B ? REX_B : 0, pop = bytes_u8(code, rex ? 2 : 1);
    Bytes move = bytes_after(code, rex ? 3 : 2);
    if ((pop & ~7) != POP || (bytes_u8(move, 0) & ~1) != 0x48 || bytes_u8(move, 1) != 0x8b ||
        (bytes_u8(move, 2) & ~7) != 0xe0)
        return 0;
    *place =
        (InterpreterPlace){INTERPRETER_LEAVING, pc < move.address ? -1 : dwarf_number(rex, pop),
                           dwarf_number(bytes_u8(move, 0), bytes_u8(move, 2))};
    Bytes jump = bytes_find(move, (uint8_t[]){0xff, 0xe0 | (pop & 7)}, 2);
    return jump.size ? jump.address : code.address + code.size;
}

static InterpreterPlace find_place(const struct JvmInterpreter *interpreter, uint64_t pc)
{
    static const char enter[] = "\x55\x48\x8b\xec"; /* push rbp; mov rbp, rsp */
    const Codelet *codelet = range_index_find(interpreter->codelets, pc);
    if (!codelet || codelet->is_return)
        return (InterpreterPlace){.phase = codelet ? INTERPRETER_AFTER_CALL : INTERPRETER_IN_FRAME};
    Bytes code = bytes_slice(interpreter->code, codelet->code.start - interpreter->code.address,
                             codelet->code.end - codelet->code.start);
    Bytes entered = bytes_find(code, enter, sizeof enter - 1);
    if (codelet->is_method_entry && (!entered.size || pc <= entered.address + 1))
        return (InterpreterPlace){.phase = INTERPRETER_ENTERING};
    for (unsigned size = 1; size && code.address < pc; code = bytes_after(code, size)) {
        InterpreterPlace place;
        if (pc <= match_exit(code, pc, &place))
            return place;
        size = arch_x86_64.instruction_size(code);
    }
    return (InterpreterPlace){.phase = INTERPRETER_IN_FRAME};
}

InterpreterPlace jvm_interpreter_place(const Jvm *jvm, uint64_t pc)
{
    const InterpreterPlace *known =
        g_hash_table_lookup(jvm->interpreter->places, GSIZE_TO_POINTER(pc));
    if (known)
        return *known;
    InterpreterPlace place = find_place(jvm->interpreter, pc);
    g_hash_table_insert(jvm->interpreter->places, GSIZE_TO_POINTER(pc),
                        g_memdup2(&place, sizeof place));
    return place;
}
