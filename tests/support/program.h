/* Running stackshot and its targets. Every wait has a deadline, at which the test fails. */
#pragma once

#include <check.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    DEADLINE_S = 150,
};

/* Polls until `condition` holds. */
#define AWAIT(condition)                                                                           \
    for (gint64 await_end = g_get_monotonic_time() + (gint64)DEADLINE_S * G_USEC_PER_SEC;          \
         !(condition); g_usleep(500))                                                              \
    ck_assert_msg(g_get_monotonic_time() < await_end, "never came true: %s", #condition)

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.3000s", part, text)
#define assert_lacks(text, part)                                                                   \
    ck_assert_msg(!strstr(text, part), "\"%s\" is in:\n%.3000s", part, text)

/* Ends the test, and says why it could not be run here. */
#define SKIP_UNLESS(condition, reason)                                                             \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            g_printerr("skipped %s: %s\n", tcase_name(), reason);                                  \
            return;                                                                                \
        }                                                                                          \
    } while (0)

/* For a target that is built only on x86-64, or not by a cross compiler. */
#define SKIP_UNLESS_BUILT(name)                                                                    \
    SKIP_UNLESS(target_is_built(name), "its program is not built for this machine")
bool target_is_built(const char *name);

typedef struct {
    pid_t pid;
    int input, output, errors;
    /* These are set by program_wait. */
    bool ended;
    int status; /* as a shell gives it */
    char *out, *err;
} Program;

/*
 * Starts a shell command with pipes for its streams. The shell execs it, so `pid` is its own.
 * `stackshot` is on the PATH, and so are the targets, whose directory is $STACKSHOT_TARGETS.
 */
Program *program_start(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same, and waits for the target to say "ready". */
Program *target_start(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same, and waits for its end. */
Program *program_run(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Closes its input, reads its output to the end, and returns its status. */
int program_wait(Program *program);
/* Waits for it to exit with status 0, and returns what it printed. The program keeps that. */
const char *program_output(Program *program);
void program_send(Program *program, const char *text);
/* The caller frees the line, which has no newline. */
char *program_read_line(Program *program);
/* Kills it, if it is still there. */
void program_free(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

/* The state letter of a thread; 0 if it is gone. */
char state_of(pid_t tid);
/* How many of the process's threads are in one of `states`. */
unsigned count_threads_in(pid_t pid, const char *states);
/* A number from /proc/TID/status. */
long status_number(pid_t tid, const char *key);
/* The ID of the thread with this name; 0 if there is none. */
pid_t find_thread(pid_t pid, const char *name);
/* Waits until stackshot's sampling thread has woken some times. */
void await_sampling(const Program *stackshot);

/* A directory that is removed, with all in it, at the end of the scope. */
typedef char Scratch;
Scratch *scratch_new(void);
/* One that every user can enter, with copies of stackshot and of the named targets. */
Scratch *scratch_with_programs(const char *targets);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* Returns the contents of the file at a printf-style path, or NULL. The caller frees it. */
char *file_text(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Reads `count` numbers from the start of `text`. */
void parse_numbers(const char *text, long *numbers, int count);
unsigned count_occurrences(const char *text, const char *part);

/* Whether a process that has not allowed it can be traced, which Yama may forbid. */
bool can_trace_any(void);

/* Whether this user can set hardware breakpoints, and whether every user can. */
bool can_set_breakpoints(void);
bool anyone_can_set_breakpoints(void);
#define NO_BREAKPOINTS "hardware breakpoints cannot be set here"

/* How many times slower than a real machine this one is, by SLOWNESS; tests ease their pace by it.
 */
int slowness(void);

/* `usual`, unless FUZZ_ROUNDS asks for a longer search. */
int fuzz_rounds(int usual);

/* A prefix that runs a command as an unprivileged user, for a test that runs as root. */
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "
