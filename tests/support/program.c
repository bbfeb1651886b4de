#include "support/program.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "process/procfs.h"

static void reset_signals(void *unused G_GNUC_UNUSED)
{
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
}

static Program *start(const char *format, va_list arguments)
{
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    g_autofree char *script = g_strconcat("exec ", command, NULL);
    char *argv[] = {"/bin/bash", "-c", script, NULL};
    Program *program = g_new0(Program, 1);
    ck_assert(g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, reset_signals,
                                       NULL, &program->pid, &program->input, &program->output,
                                       &program->errors, NULL));
    return program;
}

#define START_FROM_ARGUMENTS(program, format)                                                      \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    (program) = start(format, arguments);                                                          \
    va_end(arguments)

Program *program_start(const char *format, ...)
{
    Program *program;
    START_FROM_ARGUMENTS(program, format);
    return program;
}

Program *target_start(const char *format, ...)
{
    Program *program;
    START_FROM_ARGUMENTS(program, format);
    g_autofree char *line = program_read_line(program);
    ck_assert_str_eq(line, "ready");
    return program;
}

Program *program_run(const char *format, ...)
{
    Program *program;
    START_FROM_ARGUMENTS(program, format);
    program_wait(program);
    return program;
}

/* By default Go's runtime preempts the loop with a signal every 10 ms. */
Program *start_spinning_go(const char *build)
{
    Program *target = target_start("env GODEBUG=asyncpreemptoff=1 %s", build);
    int64_t at_ready = cpu_time_ns(target->pid);
    AWAIT(cpu_time_ns(target->pid) > at_ready + 50 * NS_PER_MS);
    return target;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int program_wait(Program *program)
{
    if (program->ended)
        return program->status;
    close_once(&program->input);
    GString *texts[] = {g_string_new(NULL), g_string_new(NULL)};
    struct pollfd streams[] = {{program->output, POLLIN, 0}, {program->errors, POLLIN, 0}};
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        ck_assert_msg(poll(streams, 2, DEADLINE_S * 1000) > 0, "the program did not end");
        for (int i = 0; i < 2; i++) {
            char buffer[65536];
            ssize_t size = streams[i].revents ? read(streams[i].fd, buffer, sizeof buffer) : 0;
            g_string_append_len(texts[i], buffer, MAX(size, 0));
            if (streams[i].revents && size <= 0)
                streams[i].fd = -1;
        }
    }
    int status;
    AWAIT(waitpid(program->pid, &status, WNOHANG) == program->pid);
    program->ended = true;
    program->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    program->out = g_string_free(texts[0], false);
    program->err = g_string_free(texts[1], false);
    return program->status;
}

const char *program_output(Program *program)
{
    program_wait(program);
    ck_assert_msg(program->status == 0, "exit status %d:\n%.3000s", program->status, program->err);
    return program->out;
}

void program_send(Program *program, const char *text)
{
    ck_assert_int_eq(write(program->input, text, strlen(text)), (long)strlen(text));
}

char *program_read_line(Program *program)
{
    GString *line = g_string_new(NULL);
    struct pollfd stream = {program->output, POLLIN, 0};
    for (char byte;; g_string_append_c(line, byte)) {
        ck_assert_msg(poll(&stream, 1, DEADLINE_S * 1000) > 0, "the program said nothing");
        if (read(program->output, &byte, 1) != 1) {
            program_wait(program);
            ck_abort_msg("the program ended with %d: %.3000s", program->status, program->err);
        }
        if (byte == '\n')
            return g_string_free(line, false);
    }
}

void program_await_line(Program *program, const char *part)
{
    for (bool found = false; !found;) {
        g_autofree char *line = program_read_line(program);
        found = strstr(line, part);
    }
}

void program_free(Program *program)
{
    if (!program->ended) {
        kill(program->pid, SIGKILL);
        waitpid(program->pid, NULL, 0);
    }
    close_once(&program->input);
    close_once(&program->output);
    close_once(&program->errors);
    g_free(program->out);
    g_free(program->err);
    g_free(program);
}

char state_of(pid_t tid)
{
    ProcStat stat = {0};
    procfs_read_stat(tid, &stat);
    return stat.state;
}

static GArray *list_threads(pid_t pid)
{
    GArray *tids = g_array_new(false, false, sizeof(unsigned));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        procfs_parse_numbers(name, tids);
    return tids;
}

unsigned count_threads_in(pid_t pid, const char *states)
{
    g_autoptr(GArray) tids = list_threads(pid);
    unsigned count = 0;
    for (unsigned i = 0; i < tids->len; i++) {
        char state = state_of(g_array_index(tids, pid_t, i));
        count += state && strchr(states, state);
    }
    return count;
}

long status_number(pid_t tid, const char *key)
{
    g_autofree char *status = procfs_read("/proc/%d/task/%d/status", tid, tid);
    return procfs_number(status, key);
}

pid_t find_thread(pid_t pid, const char *name)
{
    g_autoptr(GArray) tids = list_threads(pid);
    ProcStat stat;
    for (unsigned i = 0; i < tids->len; i++)
        if (procfs_read_stat(g_array_index(tids, pid_t, i), &stat) && g_str_equal(stat.name, name))
            return g_array_index(tids, pid_t, i);
    return 0;
}

GArray *list_children(pid_t pid)
{
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *text = file_text("/proc/%1$d/task/%1$d/children", pid);
    if (text)
        procfs_parse_numbers(text, children);
    return children;
}

pid_t find_descendant(pid_t pid, const char *name)
{
    g_autoptr(GArray) children = list_children(pid);
    pid_t found = 0;
    for (unsigned i = 0; !found && i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);
        found = find_thread(child, name) == child ? child : find_descendant(child, name);
    }
    return found;
}

bool is_asleep_in(pid_t tid, long number)
{
    g_autofree char *call = file_text("/proc/%d/syscall", tid);
    g_autofree char *prefix = g_strdup_printf("%ld ", number);
    return call && g_str_has_prefix(call, prefix) && state_of(tid) == 'S';
}

int64_t cpu_time_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec time = {0};
    ck_assert(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* stackshot replaces its sampling thread to detach from a thread that never stopped. */
void await_sampling(const Program *stackshot)
{
    pid_t first = find_thread(stackshot->pid, "sampler"), sampler;
    long before = first ? status_number(first, "voluntary_ctxt_switches") : 0;
    AWAIT((sampler = find_thread(stackshot->pid, "sampler")) &&
          status_number(sampler, "voluntary_ctxt_switches") >=
              (sampler == first ? before : 0) + 20);
}

Scratch *scratch_new(void)
{
    char *path = g_dir_make_tmp("stackshot-test-XXXXXX", NULL);
    ck_assert_ptr_nonnull(path);
    return path;
}

Scratch *scratch_with_programs(const char *targets)
{
    Scratch *scratch = scratch_new();
    g_autoptr(Program) copy = program_run(
        "bash -c 'chmod 755 %1$s && cp $(type -P stackshot %2$s) %1$s'", scratch, targets);
    program_output(copy);
    return scratch;
}

void scratch_free(Scratch *scratch)
{
    program_free(program_run("rm -rf '%s'", scratch));
    g_free(scratch);
}

char *file_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

unsigned count_occurrences(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

void parse_numbers(const char *text, long *numbers, int count)
{
    for (char *end; count > 0; count--, text = end) {
        *numbers++ = g_ascii_strtoll(text, &end, 10);
        ck_assert_msg(end > text, "no number at: %s", text);
    }
}

int fuzz_rounds(int usual)
{
    const char *text = g_getenv("FUZZ_ROUNDS");
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : usual;
}

bool try_shell(const char *script)
{
    g_autoptr(Program) shell = program_run("sh -c '%s'", script);
    return shell->status == 0;
}
