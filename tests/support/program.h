/* Running stackshot and its targets. Every wait has a deadline, at which the test fails. */
#pragma once

#include <check.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    DEADLINE_S = 150,
};

/*
 * Polls until `condition` holds. Use it to wait for a state, and never to run stackshot again
 * until its answer is right.
 */
#define AWAIT(condition)                                                                           \
    for (gint64 await_end = g_get_monotonic_time() + (gint64)DEADLINE_S * G_USEC_PER_SEC;          \
         !(condition); g_usleep(500))                                                              \
    ck_assert_msg(g_get_monotonic_time() < await_end, "never came true: %s", #condition)

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.3000s", part, text)
#define assert_lacks(text, part)                                                                   \
    ck_assert_msg(!strstr(text, part), "\"%s\" is in:\n%.3000s", part, text)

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
/* Starts a build of chain.go, and waits until it is in the loop that it never leaves. */
Program *start_spinning_go(const char *build);

/* Closes the program's input, reads its output to the end, and returns its status. */
int program_wait(Program *program);
/* Waits for the program to exit with status 0, and returns its output, which `program` owns. */
const char *program_output(Program *program);
void program_send(Program *program, const char *text);
/* The caller frees the line, which has no newline. */
char *program_read_line(Program *program);
/* Reads and drops lines up to and including the first that contains `part`. */
void program_await_line(Program *program, const char *part);
/* Kills the program if it is still running. */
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
/* The ID of a descendant process with this name; 0 if there is none. */
pid_t find_descendant(pid_t pid, const char *name);
/* The child processes (pid_t) of the main thread of `pid`. The caller frees the array. */
GArray *list_children(pid_t pid);
/* Whether the thread is asleep in the system call with this number. */
bool is_asleep_in(pid_t tid, long number);
/* The CPU time that all threads of the process have used. */
int64_t cpu_time_ns(pid_t pid);
/* Waits until stackshot's sampling thread has slept and woken 20 more times. */
void await_sampling(const Program *stackshot);

/* A directory that is removed, with all in it, at the end of the scope. */
typedef char Scratch;
Scratch *scratch_new(void);
/* A scratch directory that every user can enter, with copies of stackshot and of the named targets.
 */
Scratch *scratch_with_programs(const char *targets);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* Returns the contents of the file at a printf-style path, or NULL. The caller frees it. */
char *file_text(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Reads `count` numbers from the start of `text`. */
void parse_numbers(const char *text, long *numbers, int count);
unsigned count_occurrences(const char *text, const char *part);

/* How many damaged inputs to try: $FUZZ_ROUNDS, or else `usual`. */
int fuzz_rounds(int usual);

/* A prefix that runs a command as an unprivileged user, for a test that runs as root. */
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "
/* Whether the script, which has no single quotes, succeeds. */
bool try_shell(const char *script);
