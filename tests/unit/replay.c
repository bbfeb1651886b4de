/* What a recording keeps, including the members that live processes seldom or never set. */
#include "profile/replay.h"
#include "profile/recorder.h"
#include "support/evidence_builder.h"
#include "support/suites.h"

static bool append_text(const char *text, size_t size, bool flush G_GNUC_UNUSED, void *recording)
{
    g_string_append_len(recording, text, (gssize)size);
    return true;
}

/* Writes the builder's profile as a recording, and returns what is read back from it. */
static Profile *record_and_replay(ProfileBuilder *builder)
{
    g_autoptr(GString) recording = g_string_new(NULL);
    recording_write(build_profile(builder), (RecordingSink){append_text, recording});
    Profile *profile = profile_new();
    g_autoptr(Replay) replay = replay_new(profile);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(recording->str), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *problem = replay_line(replay, *line, strlen(*line));
        ck_assert_pstr_eq(problem, NULL);
    }
    replay_flush(replay);
    ck_assert(replay_has_ended(replay));
    return profile;
}

static const Sample *first_sample(const Profile *profile)
{
    ck_assert_uint_eq(profile->threads->len, 1);
    return thread_sample_at(profile->threads->pdata[0], 0);
}

TEST(a_recording_keeps_which_snapshots_are_torn_or_estimated)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    for (unsigned i = 0; i < 4; i++)
        add_span(app, 1, "main main.c:5", .torn = i & 1, .estimated = i & 2);
    g_autoptr(Profile) profile = record_and_replay(app);
    ck_assert_uint_eq(profile->snapshots->len, 4);
    for (unsigned i = 0; i < 4; i++) {
        ck_assert_int_eq(profile_snapshot(profile, i)->torn, (i & 1) != 0);
        ck_assert_int_eq(profile_snapshot(profile, i)->estimated, (i & 2) != 0);
    }
}

TEST_EACH(a_recording_keeps_the_members_of_a_wait, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    add_span(app, 1, "main main.c:5", .wait = "mutex", .object = "log_lock",
             .holders = {{APP_PID, 102, "app"}, {200, 0, "peer"}}, .detail = "for 5 ms",
             .kernel_function = "futex_wait", .flow = FLOW_OUT, .timed = _i == 0,
             .caused_by_pause = _i == 1);
    g_autoptr(Profile) profile = record_and_replay(app);
    const Wait *wait = first_sample(profile)->wait;
    ck_assert_int_eq(wait->kind, WAIT_MUTEX);
    ck_assert_pstr_eq(wait->object->name, "log_lock");
    ck_assert_uint_eq(wait->holder_count, 2);
    ck_assert_int_eq(wait->holders[0].tid, 102);
    ck_assert_int_eq(wait->holders[1].pid, 200);
    ck_assert_pstr_eq(wait->holders[1].program, "peer");
    ck_assert_pstr_eq(wait->detail, "for 5 ms");
    ck_assert_pstr_eq(wait->kernel_function, "futex_wait");
    ck_assert_int_eq(wait->flow, FLOW_OUT);
    ck_assert_int_eq(wait->timed, _i == 0);
    ck_assert(!wait->unobtainable);
    ck_assert_int_eq(wait->caused_by_pause, _i == 1);
}

TEST(a_recording_keeps_that_a_lock_is_unobtainable)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    add_span(app, 1, "main main.c:5", .wait = "mutex", .detail = "whose owner has exited",
             .unobtainable = true);
    g_autoptr(Profile) profile = record_and_replay(app);
    ck_assert(first_sample(profile)->wait->unobtainable);
}

TEST(a_recording_keeps_an_empty_poll_and_why_a_stack_ends)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    add_span(app, 1, "spin work.c:12", .syscall = "poll", .is_empty_poll = true,
             .stack_end = STACK_CORRUPT);
    g_autoptr(Profile) profile = record_and_replay(app);
    const Sample *sample = first_sample(profile);
    ck_assert_pstr_eq(sample->syscall, "poll");
    ck_assert(sample->is_empty_poll);
    ck_assert_int_eq(sample->stack_end, STACK_CORRUPT);
}

TEST(a_recording_keeps_its_evidence_and_its_peers)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 4, "fetch api.c:40", .wait = "socket", .flow = FLOW_IN, .asleep = 7);
    watch(app,
          add_channel(app, CHANNEL_OUTGOING, "10.0.0.7:443", .last_speaker = SPEAKER_SELF,
                      .sent = 79, .quiet_ns = SECONDS(7), .peers = {{200, 200, "db"}}),
          FLOW_IN);
    ProfileBuilder *server = peer_new(200, "db");
    add_span(server, 4, "serve net.c:7", .wait = "mutex", .detail = "whose owner has exited",
             .unobtainable = true, .asleep = 9);
    add_peer(app, server, true);
    g_autoptr(Profile) profile = record_and_replay(app);
    g_autoptr(Report) report = report_new(profile, (ReportOptions){0});
    g_autoptr(GPtrArray) findings = report_findings(report);
    const Finding *before = build_findings(app)->pdata[0], *after = findings->pdata[0];
    ck_assert_str_eq(after->kind, "deadlock");
    ck_assert_str_eq(after->text, before->text);
}
