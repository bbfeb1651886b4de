/* How `watch` tells from counters alone whether a thread keeps returning to its wait. */
#include "watch/progress.h"

#include "base/clock.h"
#include "support/suites.h"

#define STEP_NS (10 * NS_PER_MS)

/*
 * Each letter is a reading, 10 ms after the one before. Asleep, having run: 'e' in the event loop,
 * 'c' on a condition, 's' in a sleep, 'l' on a lock; '.' is the same sleep still. Running: 'r' with
 * no sign of progress, 'z' having slept, 'i' having read, 'b' having read and written. 'E' is 'e'
 * having read and written.
 */
static Reading reading_for(char letter, Reading last)
{
    static const char sleeps[] = "lsce";
    const char *place = strchr(sleeps, g_ascii_tolower(letter));
    if (letter == '.')
        return (Reading){
            last.time_ns + STEP_NS, false, true, last.place, last.kind, false, false, false, 0};
    return (Reading){
        .time_ns = last.time_ns + STEP_NS,
        .has_run = true,
        .is_asleep = place != NULL,
        .place = (uint64_t)g_ascii_tolower(letter),
        .kind = place ? (PlaceKind)(place - sleeps) : PLACE_BLOCKED,
        .has_read = strchr("ibE", letter) != NULL,
        .has_written = strchr("bE", letter) != NULL,
        .sleeps = letter == 'z',
    };
}

static const struct {
    const char *readings;
    int64_t longest_ms;
    bool can_stall;
} histories[] = {
    {"e..e..e", 0, true},     {"eerrrrre", 50, true},    {"ees....e", 50, true},
    {"eesssssse", 60, true},  /* many short sleeps, though they outnumber the usual wait */
    {"eerrl..ze", 60, true},  /* work, then a lock, and the wake-up from that */
    {"Ebbbbbbbbe", 10, true}, /* too busy to be seen waiting */
    {"ezzzzzzzze", 10, true}, {"Eiiiiie", 50, true},     /* it reads a file, and answers nobody */
    {"eiiiiie", 10, true},                               /* reading is all that it is known to do */
    {"cccccrrrc", 30, true},  {"c..rrrrrrc", 60, false}, /* a batch job */
    {"rrrrrrl..", 0, false},
};

TEST_EACH(an_absence_lasts_until_there_is_a_sign_of_progress, G_N_ELEMENTS(histories))
{
    Progress progress = {0};
    Reading reading = {0};
    int64_t longest_ns = 0;
    for (const char *letter = histories[_i].readings; *letter; letter++) {
        reading = reading_for(*letter, reading);
        int64_t ended_ns = progress_update(&progress, &reading);
        longest_ns = MAX(longest_ns, ended_ns);
    }
    ck_assert_int_eq(longest_ns, histories[_i].longest_ms * NS_PER_MS);
    ck_assert_int_eq(progress_can_stall(&progress), histories[_i].can_stall);
}

/* The usual wait is at 0x5000, with the stack pointer at 0x7010. */
static const struct {
    uint64_t pc, sp;
    bool is_away;
} moves[] = {
    {0x5043, 0x6fe8, false}, /* epoll_wait's second system call, in glibc 2.36 */
    {0x5043, 0x6800, true},  /* the same, deep in a request */
    {0x5000, 0x6fe8, true},  /* from another caller */
    {0x9000, 0x7010, true},
};

TEST_EACH(a_wait_that_moves_when_a_thread_is_started_is_still_the_usual_one, G_N_ELEMENTS(moves))
{
    Progress progress = {0};
    Reading reading = {0};
    for (int i = 0; i < 20; i++) {
        reading = reading_for('e', reading);
        reading.place = i < 15 ? progress_place_at(0x5000, 0x7010)
                               : progress_place_at(moves[_i].pc, moves[_i].sp);
        progress_update(&progress, &reading);
    }
    ck_assert_int_eq(progress.away_since_ns != 0, moves[_i].is_away);
}
