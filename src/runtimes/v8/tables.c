#include "runtimes/v8/tables.h"

#include <glib.h>

enum {
    MAX_OPERATIONS = 1 << 16,
    LAST_INTERPRETED_FRAME = 1, /* the first two opcodes */
    LAST_PREFIX = 3,            /* Wide, ExtraWide, and the debugger's forms of them */
    SAFEPOINT_HEADER_SIZE = 16,
};

/* Seven bits to a byte, the low ones first. */
static uint64_t take_unsigned(Bytes *bytes)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && bytes->size > 0; shift += 7) {
        uint8_t byte = bytes_u8(*bytes, 0);
        *bytes = bytes_after(*bytes, 1);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

static uint64_t take_zigzag(Bytes *bytes)
{
    uint64_t number = take_unsigned(bytes);
    return (number >> 1) ^ -(number & 1);
}

SourcePosition source_position_decode(uint64_t raw)
{
    bool is_external = raw & 1; /* a line of V8's own source */
    return (SourcePosition){is_external ? -1 : (int64_t)(raw >> 1 & 0x3fffffff) - 1,
                            (int64_t)(raw >> 31 & 0xffff) - 1};
}

/* The step's sign, or later its two low bits, only say what kind of place it is. */
static uint32_t take_code_step(const TableFormat *format, Bytes *table)
{
    if (format->has_position_flags)
        return (uint32_t)take_unsigned(table) >> 2;
    int32_t step = (int32_t)take_zigzag(table);
    return (uint32_t)(step < 0 ? ~step : step);
}

SourcePosition v8_find_position(const TableFormat *format, Bytes table, int64_t offset)
{
    uint64_t position = 0;
    int64_t at = FUNCTION_ENTRY_OFFSET;
    for (bool is_first = true; table.size > 0; is_first = false) {
        at += take_code_step(format, &table);
        if (at > offset && !is_first)
            break;
        position += take_zigzag(&table);
    }
    return source_position_decode(position);
}

static size_t bytecode_size(const TableFormat *format, Bytes bytecode)
{
    uint8_t first = bytes_u8(bytecode, 0);
    size_t row = format->bytecode_sizes.size / 3;
    return first > LAST_PREFIX ? bytes_u8(format->bytecode_sizes, first)
                               : 1U + bytes_u8(format->bytecode_sizes,
                                               (1U + first % 2) * row + bytes_u8(bytecode, 1));
}

/* The table has the size of the prologue's code, and then that of each bytecode's. */
bool v8_find_baseline_offset(const TableFormat *format, Bytes table, Bytes bytecode, uint64_t pc,
                             int64_t *offset)
{
    uint64_t end = take_unsigned(&table), next = 0;
    for (*offset = FUNCTION_ENTRY_OFFSET; end < pc; end += take_unsigned(&table)) {
        if (table.size == 0 || next >= bytecode.size || format->bytecode_sizes.size == 0)
            return false;
        *offset = (int64_t)next;
        next += bytecode_size(format, bytes_after(bytecode, next));
    }
    return true;
}

/* An entry is a pc, then an index and the pc of its lazy deoptimization, both from 1, then more. */
int64_t v8_find_maglev_call(const TableFormat *format, Bytes table, uint64_t pc, bool *is_exact)
{
    uint32_t count = bytes_u32(table, format->safepoint_count),
             sizes = bytes_u32(table, format->safepoint_count + sizeof count);
    size_t pc_size = sizes >> 4 & 7, index_size = sizes >> 7 & 7,
           size = 2 * pc_size + index_size + 1 + (sizes >> 1 & 7);
    int64_t near = -1;
    bool has_passed = false;
    Bytes entry = bytes_after(table, SAFEPOINT_HEADER_SIZE);
    for (*is_exact = false; sizes & 1 && count > 0 && entry.size >= size;
         count--, entry = bytes_after(entry, size)) {
        uint64_t at = bytes_uint(entry, 0, pc_size), index = bytes_uint(entry, pc_size, index_size);
        if (index && (at == pc || bytes_uint(entry, pc_size + index_size, pc_size) == pc + 1)) {
            *is_exact = true;
            return (int64_t)index - 1;
        }
        near = index && !has_passed ? (int64_t)index - 1 : near;
        has_passed |= index && at > pc;
    }
    return near;
}

typedef struct {
    uint8_t opcode;
    uint32_t operands[2]; /* the first two */
} Operation;

static bool is_begin(const TableFormat *format, uint8_t opcode)
{
    return opcode == format->begin_opcode || opcode == format->begin_opcode + 1;
}

/* The last opcode copies operations from the same places in `basis`. Greater ones abbreviate it. */
static void decode_translation(const TableFormat *format, Bytes bytes, const GArray *basis,
                               GArray *operations)
{
    size_t opcode_count = strlen(format->operand_counts);
    while (bytes.size > 0 && operations->len < MAX_OPERATIONS) {
        Operation operation = {.opcode = bytes_u8(bytes, 0)};
        bytes = bytes_after(bytes, 1);
        if (is_begin(format, operation.opcode) != (operations->len == 0))
            return;
        if (operation.opcode + 1U >= opcode_count) {
            uint64_t count = operation.opcode < opcode_count ? take_unsigned(&bytes)
                                                             : operation.opcode - opcode_count;
            if (!basis || operations->len > basis->len || count > basis->len - operations->len)
                return;
            g_array_append_vals(operations, &g_array_index(basis, Operation, operations->len),
                                (unsigned)count);
            continue;
        }
        for (int i = 0; i < format->operand_counts[operation.opcode] - '0'; i++) {
            uint32_t operand = (uint32_t)take_unsigned(&bytes);
            if (i < 2)
                operation.operands[i] = operand;
        }
        g_array_append_val(operations, operation);
    }
}

static int64_t signed_operand(uint32_t operand)
{
    return operand & 1 ? -(int64_t)(operand >> 1) : operand >> 1;
}

unsigned v8_translate(const TableFormat *format, Bytes translations, uint64_t start,
                      TranslatedFrame frames[MAX_TRANSLATED_FRAMES])
{
    g_autoptr(GArray) basis = g_array_new(false, false, sizeof(Operation)),
                      operations = g_array_new(false, false, sizeof(Operation));
    Bytes first_operand = bytes_after(translations, start + 1);
    uint64_t distance = take_unsigned(&first_operand);
    if (!format->operand_counts || distance > start)
        return 0;
    if (distance > 0)
        decode_translation(format, bytes_after(translations, start - distance), NULL, basis);
    decode_translation(format, bytes_after(translations, start), basis, operations);
    unsigned count = 0;
    for (unsigned i = 0; i < operations->len && count < MAX_TRANSLATED_FRAMES; i++) {
        const Operation *operation = &g_array_index(operations, Operation, i);
        if (operation->opcode <= LAST_INTERPRETED_FRAME)
            frames[count++] = (TranslatedFrame){signed_operand(operation->operands[1]),
                                                signed_operand(operation->operands[0])};
    }
    return count;
}
