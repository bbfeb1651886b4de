/* Scaling up the allocations of sample windows. */
#include "probes/sample_window.h"
#include "support/profile_builder.h"
#include "support/suites.h"

enum {
    WINDOWS = 100,
    HITS = 50,
    HIT_NS = 15000,
    GAP_NS = 20000,
    DELAY_NS = 1000000,
};

static void fill(GArray *lengths, int64_t usual, bool has_delay)
{
    for (unsigned i = 0; i < HITS; i++)
        g_array_append_vals(lengths, &(int64_t){has_delay && i == 0 ? DELAY_NS : usual}, 1);
}

/* An interrupt is as likely in a calibration as in a gap. The program's own waits are only in gaps.
 */
TEST_EACH(a_long_gap_ends_a_cluster_unless_interrupts_explain_it, 2)
{
    bool is_interrupt = _i;
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    g_autoptr(GPtrArray) windows =
        g_ptr_array_new_with_free_func((GDestroyNotify)sample_window_free);
    for (unsigned i = 0; i < WINDOWS; i++) {
        SampleWindow *window = sample_window_new(100, 100, i * SNAPSHOT_NS);
        window->is_cut_short = true;
        window->unsampled_ns = SNAPSHOT_NS;
        fill(window->gaps, GAP_NS, i % 5 == 0);
        fill(window->calibrations, HIT_NS, is_interrupt && i % 5 == 1);
        sample_window_add(window, make_sample(app, "parse a.c:1"), 100, 1);
        g_ptr_array_add(windows, window);
    }
    g_autoptr(Profile) profile = profile_new();
    EstimateQuality quality = sample_windows_add_to_profile(windows, HIT_NS, profile);
    ck_assert_int_eq(quality.bursty > 0, !is_interrupt);
}
