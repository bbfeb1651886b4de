/* V8's tables of positions, of Sparkplug's offsets, of Maglev's safepoints, and of translations. */
#include "fuzz/fuzz.h"
#include "runtimes/v8/tables.h"

void fuzz(Bytes input)
{
    TableFormat format = {.has_position_flags = bytes_u8(input, 0) & 1,
                          .operand_counts = "643321343331003311101111111111111111101111121",
                          .begin_opcode = 14,
                          .safepoint_count = bytes_u8(input, 0) & 4,
                          .bytecode_sizes = bytes_slice(input, 0, 48)};
    uint8_t offset = bytes_u8(input, 1);
    Bytes table = bytes_after(input, 2);
    g_assert(v8_find_position(&format, table, offset).offset >= -1);
    int64_t found;
    if (v8_find_baseline_offset(&format, table, input, offset, &found))
        g_assert(found >= FUNCTION_ENTRY_OFFSET && found < (int64_t)input.size);
    bool is_exact;
    g_assert(v8_find_maglev_call(&format, table, offset, &is_exact) >= -1);
    TranslatedFrame frames[MAX_TRANSLATED_FRAMES];
    g_assert(v8_translate(&format, table, offset, frames) <= MAX_TRANSLATED_FRAMES);
}
