/* Which kernel function a finding names, on profiles written by hand. */
#include "analysis/kernel_frames.h"
#include "unit/finding_checks.h"

#define FSYNC_WAIT                                                                                 \
    "schedule io_schedule folio_wait_bit folio_wait_writeback __filemap_fdatawait_range "          \
    "file_write_and_wait_range ext4_sync_file do_fsync __x64_sys_fsync do_syscall_64 "             \
    "entry_SYSCALL_64_after_hwframe"
#define FLUSH_WAIT                                                                                 \
    "submit_bio_wait blkdev_issue_flush ext4_sync_file do_fsync __x64_sys_fsync do_syscall_64"
#define READ " vfs_read ksys_read do_syscall_64 entry_SYSCALL_64_after_hwframe"
#define FAULT " handle_mm_fault do_user_addr_fault exc_page_fault asm_exc_page_fault"

TEST(a_disk_wait_names_the_file_system_and_not_the_scheduler)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "writer");
    for (int i = 0; i < 2; i++)
        add_span(app, 50, "fsync in libc.so.6 < commit db.c:9", .state = THREAD_DISK,
                 .wait = "file", .syscall = "fsync", .object = "/data/log",
                 .kernel_function = i ? "submit_bio_wait" : "folio_wait_bit",
                 .kernel = i ? FLUSH_WAIT : FSYNC_WAIT);
    assert_finding(app, 0, "blocked", .says = {"(kernel: ext4_sync_file)"}, .omits = "for example");
}

TEST(without_kernel_frames_a_disk_wait_names_its_wchan)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "writer");
    add_span(app, 50, "commit db.c:9", .state = THREAD_DISK, .wait = "file",
             .kernel_function = "folio_wait_bit");
    assert_finding(app, 0, "blocked", .says = {"(kernel: folio_wait_bit)"});
}

TEST(system_time_names_the_innermost_function_that_most_of_it_is_in)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "reader");
    add_span(app, 45, "fill key.c:7", .syscall = "read",
             .kernel = "chacha_permute get_random_bytes_user" READ);
    add_span(app, 45, "fill key.c:7", .syscall = "read",
             .kernel = "_copy_to_iter get_random_bytes_user" READ);
    add_span(app, 10, "fill key.c:7");
    assert_finding(app, 0, "hotspot", .says = {"mostly in the kernel, in get_random_bytes_user."});
}

TEST(page_faults_are_system_time)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "filler");
    add_span(app, 100, "fill table.c:7", .kernel = "clear_page_erms do_anonymous_page" FAULT);
    assert_finding(app, 0, "hotspot", .says = {"mostly in the kernel, in do_anonymous_page."});
}

TEST(an_interrupt_is_not_the_threads_own_system_time)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "spinner");
    add_span(app, 100, "spin work.c:7", .kernel = "irqentry_exit asm_sysvec_call_function_single");
    assert_finding(app, 0, "hotspot", .omits = "kernel");
}

TEST(a_little_system_time_goes_unmentioned)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "reader");
    add_span(app, 40, "fill key.c:7", .syscall = "read", .kernel = "get_random_bytes_user" READ);
    add_span(app, 60, "fill key.c:7");
    assert_finding(app, 0, "hotspot", .omits = "kernel");
}

TEST(brief_frames_leave_out_the_entry_code_and_the_scheduler)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    g_autoptr(GPtrArray) frames = brief_kernel_frames(
        make_sample(app, "main", .wait = "pipe", .kernel = "__schedule schedule pipe_read" READ));
    ck_assert_uint_eq(frames->len, 3);
    ck_assert_str_eq(frame_as_text(frames->pdata[0]), "pipe_read");
    ck_assert_str_eq(frame_as_text(frames->pdata[2]), "ksys_read");
}

TEST(a_crash_of_a_live_process_comes_before_all_else)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    add_thread(app, 101, "worker");
    add_span(app, 100, "spin work.c:7");
    app->profile->fatal_signal = "SIGSEGV";
    app->profile->fatal_tid = 101;
    assert_findings(app, "Fatal signal, Hot spot");
    assert_finding(app, 0, "crash", .tids = "101", .site = "none",
                   .says = {"process 100 crashed with SIGSEGV"});
}

TEST(time_with_no_stacks_is_not_called_spread_out)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "writer");
    add_span(app, 200, NULL, .stack_end = STACK_NOT_SAFE_TO_STOP);
    assert_findings(app, "Cannot tell");
    assert_finding(app, 0, "unclear", .share = 1, .says = {"a stop might have harmed it"});
}

TEST(a_few_missing_stacks_are_no_finding)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "writer");
    add_span(app, 20, NULL, .stack_end = STACK_NOT_SAFE_TO_STOP);
    add_span(app, 80, "spin work.c:7");
    assert_findings(app, "Hot spot");
}

TEST(an_interrupt_is_not_shown_as_the_threads_own_frames)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    ck_assert_ptr_null(sample_kernel_stack(
        make_sample(app, "main", .kernel = "remote_function sysvec_call_function_single")));
    ck_assert_ptr_nonnull(
        sample_kernel_stack(make_sample(app, "main", .kernel = "handle_mm_fault exc_page_fault")));
}
