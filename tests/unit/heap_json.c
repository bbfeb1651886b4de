/* The reader of what `stackshot heap -f json` writes, on damaged documents. */
#include "profile/heap_snapshot.h"
#include "support/suites.h"

#define NODES "{'type': 'Node', 'count': 2, 'bytes': 64}"

/* `text` has single quotes in place of double quotes. Returns the error, or NULL. */
static char *read_json(Profile *profile, const char *text, size_t size)
{
    g_autofree char *json = g_strdelimit(g_strndup(text, size), "'", '"');
    return heap_snapshot_read_json(profile, json, size);
}

static const char *const refused[][2] = {
    {"[]", "is JSON, but not a recording"},
    {"{'types': {}}", "is JSON, but not a recording"},
    {"{'types': [null]}", "is damaged at type 1"},
    {"{'types': [" NODES ", {'type': 'a', 'count': 1}]}", "is damaged at type 2"},
    {"{'types': [{'type': 7, 'count': 1, 'bytes': 8}]}", "is damaged at type 1"},
    {"{'types': [{'type': 'a', 'count': 0, 'bytes': 8}]}", "is damaged at type 1"},
    {"{'types': [{'type': 'a', 'count': 1, 'bytes': -8}]}", "is damaged at type 1"},
    {"{'types': [{'type': 'a', 'count': 1.5, 'bytes': 8}]}", "is damaged at type 1"},
    {"{'types': [{'type': 'a', 'count': 9223372036854775807, 'bytes': 8}]}",
     "is damaged at type 1"},
    {"{'types': [{'type': 'a', 'count': 1, 'bytes': 999999999999999}, " NODES "]}",
     "is damaged at type 2"},
};

TEST_EACH(damaged_heap_json_is_refused, G_N_ELEMENTS(refused))
{
    g_autoptr(Profile) profile = profile_new();
    g_autofree char *error = read_json(profile, refused[_i][0], strlen(refused[_i][0]));
    ck_assert_ptr_nonnull(error);
    assert_contains(error, refused[_i][1]);
}

TEST(heap_json_is_refused_wherever_it_is_truncated)
{
    static const char text[] = "{'pid': 7, 'types': [" NODES "]}";
    for (size_t size = 0; size <= strlen(text); size++) {
        g_autoptr(Profile) profile = profile_new();
        g_autofree char *error = read_json(profile, text, size);
        ck_assert_int_eq(error != NULL, size < strlen(text));
        ck_assert_int_eq(profile_weight(profile), error ? 0 : 64);
    }
}

TEST(damaged_totals_in_heap_json_are_clamped_or_ignored)
{
    static const char text[] =
        "{'program': 1, 'pause_ns': -1, 'free_bytes': 9223372036854775807, 'cached_bytes': 'x', "
        "'notes': [1, '%n'], 'types': [" NODES "]}";
    g_autoptr(Profile) profile = profile_new();
    ck_assert_ptr_null(read_json(profile, text, strlen(text)));
    ck_assert_ptr_null(profile->program);
    ck_assert_int_eq(profile->duration_ns, 0);
    ck_assert_int_eq(profile->slack.free, 1000000000000000);
    ck_assert_int_eq(profile->slack.cached, 0);
    ck_assert_uint_eq(profile->notes->len, 1);
    ck_assert_str_eq(profile->notes->pdata[0], "%n");
    ck_assert_int_eq(profile_weight(profile), 64);
}
