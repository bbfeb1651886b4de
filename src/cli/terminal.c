#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/text.h"
#include "cli/values.h"

enum {
    EXIT_USAGE = 2,
    PLAIN_WIDTH = 100,
    MIN_WIDTH = 72,
    MAX_WIDTH = 160,
};

void print_error(const GError *error)
{
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *text = printable(*line);
        fprintf(stderr, "%s%s\n", line == lines ? "stackshot: " : "  ", text);
    }
    if (error->domain == USAGE_ERROR && !strchr(error->message, '\n'))
        fputs("  See: stackshot --help\n", stderr);
}

int exit_status(bool has_succeeded, const GError *error)
{
    if (error)
        print_error(error);
    if (has_succeeded)
        return EXIT_SUCCESS;
    return error && error->domain == USAGE_ERROR ? EXIT_USAGE : EXIT_FAILURE;
}

int finish_printing(void)
{
    return fflush(stdout) != 0 || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool takes_escape_codes(int fd)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return isatty(fd) && !(no_colour && no_colour[0]) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* Returns 0 if `fd` is not a terminal, or its width is unknown. */
static unsigned terminal_width(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

Style style_for(FILE *file)
{
    unsigned width = terminal_width(fileno(file));
    return (Style){width ? CLAMP(width, MIN_WIDTH, MAX_WIDTH) : PLAIN_WIDTH,
                   takes_escape_codes(fileno(file))};
}

bool progress_is_wanted(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return takes_escape_codes(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp());
}

void progress_show(const char *format, ...)
{
    if (!progress_is_wanted())
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* A line that wraps could not be erased. */
    unsigned width = terminal_width(STDERR_FILENO);
    g_autofree char *fitted = fit_text(text, width > 1 ? width - 1 : PLAIN_WIDTH);
    fprintf(stderr, "\r\033[K%s", fitted);
}

void progress_clear(void)
{
    progress_show("%s", "");
}

void progress_show_fetch(const char *module, long bytes, long total)
{
    g_autofree char *name = g_path_get_basename(module);
    g_autofree char *done = g_format_size((uint64_t)bytes);
    g_autofree char *all = g_format_size((uint64_t)total);
    progress_show("Fetching symbols for %s: %s%s%s. Ctrl-C skips that.", name, done,
                  total ? " of " : "", total ? all : "");
}
