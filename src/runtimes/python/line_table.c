#include "runtimes/python/line_table.h"

enum {
    NO_LINE_DELTA = -128,
    /* In a location table, the first byte of an entry is 1, a 4-bit form, and a 3-bit length. */
    ENTRY_START = 0x80,
    FORM_SAME_LINE = 10, /* and those before it; the next two add 1 and 2 */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
    VARINT_BITS = 6,
    VARINT_MORE = 1 << VARINT_BITS,
};

/* To 3.9: pairs of how far the next line starts from the last, in bytes and in lines. */
static int64_t line_in_lnotab(Bytes table, int64_t line, int64_t offset)
{
    for (size_t at = 0; bytes_has(table, at, 2); at += 2) {
        offset -= bytes_u8(table, at);
        if (offset < 0)
            break;
        line += bytes_int(table, at + 1, 1);
    }
    return line;
}

/* 3.10: pairs of a range's size in bytes, and its change of line. */
static int64_t line_in_ranges(Bytes table, int64_t line, int64_t offset)
{
    for (size_t at = 0; bytes_has(table, at, 2); at += 2) {
        int64_t delta = bytes_int(table, at + 1, 1);
        line += delta == NO_LINE_DELTA ? 0 : delta;
        offset -= bytes_u8(table, at);
        if (offset < 0)
            return delta == NO_LINE_DELTA ? 0 : line;
    }
    return 0;
}

/* Its lowest bit is the sign. */
static int64_t signed_varint(Bytes table, size_t at)
{
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 32; shift += VARINT_BITS) {
        uint8_t byte = bytes_u8(table, at++);
        bits |= (uint64_t)(byte % VARINT_MORE) << shift;
        if (!(byte & VARINT_MORE))
            break;
    }
    return bits & 1 ? -(int64_t)(bits / 2) : (int64_t)(bits / 2);
}

/* From 3.11: entries of any size, with columns too. Their lengths are in units of two bytes. */
static int64_t line_in_locations(Bytes table, int64_t line, int64_t offset)
{
    for (size_t at = 0; at < table.size; at++) {
        uint8_t byte = bytes_u8(table, at);
        if (!(byte & ENTRY_START))
            continue;
        int form = (byte >> 3) & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_varint(table, at + 1);
        else if (form > FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form - FORM_SAME_LINE;
        offset -= 2 * (int64_t)((byte & 7) + 1);
        if (offset < 0)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

unsigned python_line_at(unsigned minor, Bytes table, int32_t first_line, int64_t offset)
{
    int64_t line = offset < 0    ? first_line
                   : minor <= 9  ? line_in_lnotab(table, first_line, offset)
                   : minor == 10 ? line_in_ranges(table, first_line, offset)
                                 : line_in_locations(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (unsigned)line : 0;
}
