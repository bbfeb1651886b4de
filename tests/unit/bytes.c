/* The bounds-checked reader of binary data, at and past its edges. */
#include "base/bytes.h"
#include "support/suites.h"

/* The views stop short of the arrays' ends, so a read past a view gives a wrong value. */
static const uint8_t numbers[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0xee, 0xee, 0xee, 0xee};
static const Bytes ten = {numbers, 10, 0x5000};
static const Bytes words = {(const uint8_t *)"one\0\0three-and-more", 10, 0x7000};

/* Offsets that wrap to a small one when a size is added, or when cut to 32 bits. */
static const uint64_t huge_offsets[] = {
    UINT64_MAX,     UINT64_MAX - 1,    UINT64_MAX - 3,
    UINT64_MAX - 7, UINT64_C(1) << 63, UINT64_C(1) << 32,
};

#define assert_view(view, whole, offset, length)                                                   \
    do {                                                                                           \
        ck_assert_ptr_eq((view).data, (whole).data + (offset));                                    \
        ck_assert_uint_eq((view).size, length);                                                    \
        ck_assert_uint_eq((view).address, (whole).address + (offset));                             \
    } while (0)

TEST(a_new_view_has_the_given_bytes_and_no_address)
{
    Bytes view = bytes_of(numbers, 3);
    ck_assert_ptr_eq(view.data, numbers);
    ck_assert_uint_eq(view.size, 3);
    ck_assert_uint_eq(view.address, 0);
}

TEST(a_view_has_every_range_up_to_its_end_and_no_more)
{
    ck_assert(bytes_has(ten, 0, 10));
    ck_assert(bytes_has(ten, 9, 1));
    ck_assert(bytes_has(ten, 10, 0));
    ck_assert(!bytes_has(ten, 0, 11));
    ck_assert(!bytes_has(ten, 10, 1));
    ck_assert(!bytes_has(ten, 11, 0));
}

TEST(skipping_moves_the_address_and_stops_at_the_end)
{
    assert_view(bytes_after(ten, 0), ten, 0, 10);
    assert_view(bytes_after(ten, 9), ten, 9, 1);
    assert_view(bytes_after(ten, 10), ten, 10, 0);
    assert_view(bytes_after(ten, 11), ten, 10, 0);
}

TEST(a_slice_is_cut_at_the_end_of_the_view)
{
    assert_view(bytes_slice(ten, 2, 3), ten, 2, 3);
    assert_view(bytes_slice(ten, 2, 8), ten, 2, 8);
    assert_view(bytes_slice(ten, 2, 9), ten, 2, 8);
    assert_view(bytes_slice(ten, 11, 1), ten, 10, 0);
}

TEST(a_read_copies_all_of_its_bytes_or_none)
{
    uint8_t buffer[3] = {0};
    ck_assert(!bytes_read(ten, 8, buffer, 3));
    ck_assert_mem_eq(buffer, "\0\0\0", 3);
    ck_assert(bytes_read(ten, 7, buffer, 3));
    ck_assert_mem_eq(buffer, numbers + 7, 3);
}

TEST(numbers_are_little_endian_and_need_no_alignment)
{
    ck_assert_uint_eq(bytes_u8(ten, 1), 0x02);
    ck_assert_uint_eq(bytes_u16(ten, 1), 0x0302);
    ck_assert_uint_eq(bytes_uint(ten, 1, 3), 0x040302);
    ck_assert_uint_eq(bytes_u32(ten, 1), 0x05040302);
    ck_assert_uint_eq(bytes_uint(ten, 1, 7), 0x08070605040302);
    ck_assert_uint_eq(bytes_u64(ten, 1), 0x0908070605040302);
}

TEST(a_number_may_end_at_the_last_byte)
{
    ck_assert_uint_eq(bytes_u8(ten, 9), 0x0a);
    ck_assert_uint_eq(bytes_u16(ten, 8), 0x0a09);
    ck_assert_uint_eq(bytes_u32(ten, 6), 0x0a090807);
    ck_assert_uint_eq(bytes_u64(ten, 2), 0x0a09080706050403);
}

TEST(a_number_that_crosses_the_end_is_zero)
{
    ck_assert_uint_eq(bytes_u8(ten, 10), 0);
    ck_assert_uint_eq(bytes_u16(ten, 9), 0);
    ck_assert_uint_eq(bytes_u32(ten, 7), 0);
    ck_assert_uint_eq(bytes_u64(ten, 3), 0);
    for (size_t size = 1; size <= 8; size++) {
        ck_assert_uint_eq(bytes_uint(ten, 11 - size, size), 0);
        ck_assert_int_eq(bytes_int(ten, 11 - size, size), 0);
    }
}

TEST(a_number_of_no_bytes_or_of_more_than_eight_is_zero)
{
    ck_assert_uint_eq(bytes_uint(ten, 0, 0), 0);
    ck_assert_uint_eq(bytes_uint(ten, 0, 9), 0);
    ck_assert_int_eq(bytes_int(ten, 0, 0), 0);
    ck_assert_int_eq(bytes_int(ten, 0, 9), 0);
}

TEST(a_signed_number_takes_the_sign_of_its_own_top_bit)
{
    Bytes view = bytes_of("\0\0\0\0\0\0\0\x80\xff\x7f", 10);
    ck_assert_int_eq(bytes_int(view, 7, 1), -128);
    ck_assert_int_eq(bytes_int(view, 8, 1), -1);
    ck_assert_int_eq(bytes_int(view, 8, 2), INT16_MAX);
    ck_assert_int_eq(bytes_int(view, 5, 3), -0x800000);
    ck_assert_int_eq(bytes_int(view, 4, 4), INT32_MIN);
    ck_assert_int_eq(bytes_int(view, 0, 8), INT64_MIN);
}

TEST(text_ends_at_its_nul_or_else_with_the_view)
{
    assert_view(bytes_text_at(words, 0), words, 0, 3);
    assert_view(bytes_text_at(words, 4), words, 4, 0);
    assert_view(bytes_text_at(words, 5), words, 5, 5);
    assert_view(bytes_text_at(words, 11), words, 10, 0);
}

TEST(a_string_needs_its_nul_inside_the_view)
{
    ck_assert_pstr_eq(bytes_string(words, 0), "one");
    ck_assert_pstr_eq(bytes_string(words, 4), "");
    ck_assert_pstr_eq(bytes_string(bytes_slice(words, 0, 4), 0), "one");
    ck_assert_ptr_null(bytes_string(bytes_slice(words, 0, 3), 0));
    ck_assert_ptr_null(bytes_string(words, 5));
    ck_assert_ptr_null(bytes_string(words, 10));
}

TEST(a_pattern_matches_only_if_all_of_it_is_in_the_view)
{
    ck_assert(bytes_match(words, 5, "three", 5));
    ck_assert(!bytes_match(words, 5, "threw", 5));
    ck_assert(!bytes_match(words, 5, "three-", 6));
    ck_assert(bytes_match(words, 10, "", 0));
    ck_assert(!bytes_match(words, 11, "", 0));
}

TEST(a_search_gives_the_rest_from_the_first_match)
{
    assert_view(bytes_find(words, "e", 1), words, 2, 8);
    assert_view(bytes_find(words, "\0t", 2), words, 4, 6);
    assert_view(bytes_find(words, "ee", 2), words, 8, 2);
    assert_view(bytes_find(words, "ee-", 3), words, 10, 0);
}

TEST_EACH(nothing_is_found_at_a_huge_offset, G_N_ELEMENTS(huge_offsets))
{
    uint64_t offset = huge_offsets[_i], buffer;
    ck_assert(!bytes_has(ten, offset, 8));
    ck_assert(!bytes_read(ten, offset, &buffer, sizeof buffer));
    ck_assert(!bytes_match(ten, offset, numbers, 4));
    ck_assert_uint_eq(bytes_u8(ten, offset), 0);
    ck_assert_uint_eq(bytes_u16(ten, offset), 0);
    ck_assert_uint_eq(bytes_u32(ten, offset), 0);
    ck_assert_uint_eq(bytes_u64(ten, offset), 0);
    ck_assert_int_eq(bytes_int(ten, offset, 3), 0);
    ck_assert_ptr_null(bytes_string(words, offset));
    assert_view(bytes_after(ten, offset), ten, 10, 0);
    assert_view(bytes_slice(ten, offset, 4), ten, 10, 0);
    assert_view(bytes_text_at(words, offset), words, 10, 0);
}

TEST_EACH(a_huge_size_does_not_wrap_round, G_N_ELEMENTS(huge_offsets))
{
    ck_assert(!bytes_has(ten, 8, huge_offsets[_i]));
    ck_assert_uint_eq(bytes_uint(ten, 8, huge_offsets[_i]), 0);
    assert_view(bytes_slice(ten, 8, huge_offsets[_i]), ten, 8, 2);
}

TEST(an_empty_view_needs_no_data)
{
    Bytes empty = bytes_of(NULL, 0);
    ck_assert(bytes_read(empty, 0, NULL, 0));
    ck_assert(bytes_match(empty, 0, NULL, 0));
    ck_assert_uint_eq(bytes_u8(empty, 0), 0);
    ck_assert_uint_eq(bytes_u64(empty, 0), 0);
    ck_assert_ptr_null(bytes_after(empty, 1).data);
    ck_assert_ptr_null(bytes_string(empty, 0));
    ck_assert_uint_eq(bytes_text_at(empty, 0).size, 0);
    ck_assert_uint_eq(bytes_find(empty, "a", 1).size, 0);
}
