#include <fcntl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/out_of_memory.h"
#include "cli/signals.h"
#include "cli/terminal.h"

/* If a standard stream is closed, the next file opened would take its place and get its output. */
static void plug_closed_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static int run_command(const Options *options)
{
    switch (options->command) {
    case COMMAND_CORE:
        return command_core(options);
    case COMMAND_REPORT:
        return command_report(options);
    case COMMAND_DIFF:
        return command_diff(options);
    case COMMAND_TOP:
        return command_top(options);
    case COMMAND_HEAP:
        return command_heap(options);
    case COMMAND_WATCH:
        return command_watch(options);
    default:
        return options->program ? command_run(options) : command_attach(options);
    }
}

int main(int argc, char **argv)
{
    plug_closed_streams();
    if (argc > 2 && g_str_equal(argv[1], "--complete"))
        return command_complete(argv + 2);
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {0};
    if (!options_parse(&options, argc, argv, &error))
        return exit_status(false, error);
    if (options.wants_help || options.wants_version)
        return options.wants_help ? command_help(&options) : command_version();
    out_of_memory_catch(options.program ? EXIT_RUN_FAILURE : EXIT_FAILURE);
    int status = run_command(&options);
    if (status != EXIT_BY_SIGINT)
        return status;
    signals_die_of_sigint();
    return EXIT_SIGNAL_BASE + SIGINT;
}
