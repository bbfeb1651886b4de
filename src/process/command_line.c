#include "process/command_line.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "process/secrets.h"

enum {
    MAX_READ_SIZE = 32 * 1024,
    KEPT_END_SIZE = MAX_COMMAND_SIZE / 2 - 8,
};

/* Any thread's file will do, and the main thread's is empty once that has exited. */
static size_t read_file(const Process *process, char *buffer, size_t size)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/task/%d/cmdline", process->pid, process_live_tid(process));
    int fd = process->dump ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, buffer, size);
    close(fd);
    return (size_t)MAX(length, 0);
}

char *command_line_read(const Process *process)
{
    char text[MAX_READ_SIZE];
    size_t size = read_file(process, text, sizeof text), length = 0;
    /* A title is padded with NULs or spaces to the length of the arguments that it replaced. */
    while (size > 0 && (!text[size - 1] || text[size - 1] == ' '))
        size--;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == ARGUMENT_SEPARATOR[0])
            text[length++] = '?';
        else if (text[i])
            text[length++] = text[i];
        else if (length > 0 && text[length - 1] != ARGUMENT_SEPARATOR[0])
            text[length++] = ARGUMENT_SEPARATOR[0];
    }
    return length > 0 ? g_strndup(text, length) : NULL;
}

char *command_line_text(const char *arguments)
{
    char *text = secrets_mask(arguments);
    return text ? g_strdelimit(text, ARGUMENT_SEPARATOR, ' ') : NULL;
}

/* Leaves out options, from the first on, until `excess` bytes are saved. */
static GString *drop_options(const char *text, ssize_t excess)
{
    GString *kept = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    bool was_dropped = false;
    for (char **word = words; *word; word++) {
        bool is_dropped = excess > 0 && word > words && (*word)[0] == '-';
        const char *shown = is_dropped ? "…" : *word;
        size_t before = kept->len;
        if (!is_dropped || !was_dropped)
            g_string_append_printf(kept, "%s%s", word > words ? " " : "", shown);
        if (is_dropped)
            excess -= (ssize_t)strlen(*word) + 1 - (ssize_t)(kept->len - before);
        was_dropped = is_dropped;
    }
    return kept;
}

char *command_line_abridge(const char *text)
{
    GString *kept = drop_options(text, (ssize_t)strlen(text) - MAX_COMMAND_SIZE);
    if (kept->len > MAX_COMMAND_SIZE) {
        g_string_erase(kept, KEPT_END_SIZE, (gssize)kept->len - KEPT_END_SIZE - KEPT_END_SIZE);
        g_string_insert(kept, KEPT_END_SIZE, "…");
    }
    return g_string_free(kept, false);
}
