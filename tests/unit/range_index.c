/* Finding the range that holds an address. */
#include "base/range_index.h"
#include "support/suites.h"

typedef struct {
    Range range;
    const char *name;
} Named;

#define INDEX_OF(...) index_of((Named[]){__VA_ARGS__}, G_N_ELEMENTS(((Named[]){__VA_ARGS__})))

static GArray *index_of(const Named *elements, unsigned count)
{
    GArray *index = g_array_append_vals(g_array_new(false, false, sizeof(Named)), elements, count);
    range_index_sort(index);
    return index;
}

static const char *name_at(const GArray *index, uint64_t address)
{
    const Named *found = range_index_find(index, address);
    return found ? found->name : "none";
}

TEST(an_empty_index_holds_nothing)
{
    g_autoptr(GArray) index = index_of(NULL, 0);
    ck_assert_uint_eq(range_index_after(index, UINT64_MAX), 0);
    ck_assert_str_eq(name_at(index, 0), "none");
}

TEST(a_range_holds_its_start_and_not_its_end)
{
    g_autoptr(GArray) index = INDEX_OF({{40, 50}, "c"}, {{10, 20}, "a"}, {{20, 30}, "b"});
    ck_assert_str_eq(name_at(index, 9), "none");
    ck_assert_str_eq(name_at(index, 10), "a");
    ck_assert_str_eq(name_at(index, 19), "a");
    ck_assert_str_eq(name_at(index, 20), "b");
    ck_assert_str_eq(name_at(index, 30), "none");
    ck_assert_str_eq(name_at(index, 49), "c");
    ck_assert_str_eq(name_at(index, 50), "none");
}

TEST(the_position_after_an_address_counts_the_ranges_that_start_by_then)
{
    g_autoptr(GArray) index = INDEX_OF({{10, 20}, "a"}, {{10, 15}, "b"}, {{40, 50}, "c"});
    ck_assert_uint_eq(range_index_after(index, 9), 0);
    ck_assert_uint_eq(range_index_after(index, 10), 2);
    ck_assert_uint_eq(range_index_after(index, 39), 2);
    ck_assert_uint_eq(range_index_after(index, UINT64_MAX), 3);
}

TEST(of_nested_ranges_the_innermost_is_found)
{
    g_autoptr(GArray) index =
        INDEX_OF({{0, 100}, "outer"}, {{10, 20}, "inner"}, {{30, 30}, "empty"});
    ck_assert_str_eq(name_at(index, 15), "inner");
    ck_assert_str_eq(name_at(index, 20), "outer");
    ck_assert_str_eq(name_at(index, 30), "outer");
}

TEST(addresses_are_compared_in_all_64_bits)
{
    uint64_t top = UINT64_MAX, middle = UINT64_C(1) << 32;
    g_autoptr(GArray) index =
        INDEX_OF({{top - 8, top}, "top"}, {{middle, middle + 8}, "middle"}, {{1, 8}, "low"});
    ck_assert_str_eq(name_at(index, 4), "low");
    ck_assert_str_eq(name_at(index, middle + 4), "middle");
    ck_assert_str_eq(name_at(index, top - 1), "top");
    ck_assert_str_eq(name_at(index, top), "none");
}
