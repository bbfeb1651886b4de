/* The decoders of V8's tables. Only some versions have Maglev, so its tables are written by hand
 * here. */
#include "runtimes/v8/tables.h"
#include "support/suites.h"

#define TABLE(text) bytes_of(text, sizeof(text) - 1)

static const TableFormat format = {.operand_counts =
                                       "643321343331003311101111111111111111101111121",
                                   .begin_opcode = 14,
                                   .safepoint_count = 4};

/* Both have offset 10 of the script at the entry, 20 from bytecode 3 on, and 15 from 7 on. */
TEST_EACH(a_position_applies_until_the_next, 2)
{
    TableFormat own = {.has_position_flags = _i};
    Bytes table = _i ? TABLE("\x01\x2c\x10\x28\x13\x13") : TABLE("\x00\x2c\x09\x28\x08\x13");
    static const int64_t expected[][2] = {{-1, 10}, {2, 10}, {3, 20}, {6, 20}, {7, 15}, {900, 15}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        ck_assert_int_eq(v8_find_position(&own, table, expected[i][0]).offset, expected[i][1]);
    ck_assert_int_eq(v8_find_position(&own, table, 0).inlining, -1);
    ck_assert_int_eq(v8_find_position(&own, TABLE(""), 0).offset, -1);
}

TEST(sparkplugs_code_maps_to_bytecode_across_a_wide_prefix)
{
    TableFormat own = {.bytecode_sizes = TABLE("\1\1\1\1\2"
                                               "\1\1\1\1\3"
                                               "\1\1\1\1\5")};
    Bytes bytecode = TABLE("\4a"
                           "\0\4bb"
                           "\1\4cccc"
                           "\4d"),
          table = TABLE("\x10\x05\x05\x05\x05");
    static const int64_t expected[][2] = {{16, -1}, {17, 0}, {21, 0}, {22, 2}, {31, 6}, {36, 12}};
    int64_t offset;
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        ck_assert(
            v8_find_baseline_offset(&own, table, bytecode, (uint64_t)expected[i][0], &offset));
        ck_assert_int_eq(offset, expected[i][1]);
    }
    ck_assert(!v8_find_baseline_offset(&own, table, bytecode, 37, &offset));
    ck_assert(!v8_find_baseline_offset(&format, table, bytecode, 20, &offset));
}

TEST(a_call_of_maglev_is_found_by_its_return_or_by_its_lazy_exit)
{
    Bytes table = TABLE("\0\0\0\0"
                        "\3\0\0\0"
                        "\x91\0\0\0"
                        "\0\0\0\0"
                        "\x10\x03\x51\0"
                        "\x20\0\0\0"
                        "\x30\x04\x55\0");
    static const int64_t expected[][3] = {{0x10, 2, true},  {0x50, 2, true},  {0x54, 3, true},
                                          {0x08, 2, false}, {0x20, 3, false}, {0x40, 3, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        bool is_exact;
        ck_assert_int_eq(v8_find_maglev_call(&format, table, (uint64_t)expected[i][0], &is_exact),
                         expected[i][1]);
        ck_assert_int_eq(is_exact, expected[i][2]);
    }
}

TEST(a_translation_repeats_frames_of_its_basis)
{
    /* The second repeats the first's outer frame and its value, and has another inner frame. */
    Bytes translations = TABLE("\x0e\0\4\4"
                               "\1\x0a\2\0\0"
                               "\x26\0"
                               "\1\x14\4\0\0"
                               "\x0e\x10\4\4"
                               "\x2f"
                               "\1\x03\6\0\0");
    TranslatedFrame frames[MAX_TRANSLATED_FRAMES];
    ck_assert_uint_eq(v8_translate(&format, translations, 0, frames), 2);
    ck_assert(frames[1].literal == 2 && frames[1].offset == 10);
    ck_assert_uint_eq(v8_translate(&format, translations, 16, frames), 2);
    ck_assert(frames[0].literal == 1 && frames[0].offset == 5);
    ck_assert(frames[1].literal == 3 && frames[1].offset == FUNCTION_ENTRY_OFFSET);
    ck_assert_uint_eq(v8_translate(&format, translations, 4, frames), 0);
}
