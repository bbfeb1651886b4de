/* The recordings that `watch` keeps. */
#include "watch/journal.h"

#include <unistd.h>

#include "support/profile_builder.h"
#include "support/suites.h"

TEST(a_recording_that_is_over_the_limit_does_not_cost_the_older_ones)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autofree char *old =
        g_build_filename(directory, "watch-20200101T000000.000000Z-1.shot", NULL);
    ck_assert(g_file_set_contents(old, "", 0, NULL));
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    add_span(app, 30, "main main.c:5");
    Journal journal = {.directory = directory, .max_bytes = 10};
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(journal_save(&journal, build_report(app), &error));
    assert_contains(error->message, "larger than the limit");
    ck_assert_int_eq(access(old, F_OK), 0);
}
