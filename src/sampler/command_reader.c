#include "sampler/command_reader.h"

#include <string.h>

#include "process/command_line.h"
#include "process/secrets.h"

typedef struct {
    char *arguments; /* as last read, so that an unchanged line is not masked again */
    const char *program, *first;
    const CommandLine *current;
    uint64_t runs;  /* the process's refresh_count at the last reading */
    uint64_t round; /* the last update that found the process */
} Entry;

struct CommandReader {
    Profile *profile;
    const Target *target;
    const SymbolOptions *options;
    GHashTable *by_serial; /* Entry */
    uint64_t round;
};

static void entry_free(void *data)
{
    g_free(((Entry *)data)->arguments);
    g_free(data);
}

CommandReader *command_reader_new(Profile *profile, const Target *target,
                                  const SymbolOptions *options)
{
    CommandReader *reader = g_new(CommandReader, 1);
    *reader = (CommandReader){profile, target, options,
                              g_hash_table_new_full(NULL, NULL, NULL, entry_free), 0};
    return reader;
}

void command_reader_free(CommandReader *reader)
{
    g_hash_table_unref(reader->by_serial);
    g_free(reader);
}

static Entry *entry_of(const CommandReader *reader, const Process *process)
{
    return g_hash_table_lookup(reader->by_serial, GUINT_TO_POINTER(process->serial));
}

/* After an exec since the capture, the command line is not that of the program that was sampled. */
static bool has_same_name(const Process *process)
{
    ProcStat stat;
    return procfs_read_stat(process->pid, &stat) && g_str_equal(stat.name, process_name(process));
}

static void set_command(CommandReader *reader, Entry *entry)
{
    g_autofree char *text = command_line_text(entry->arguments);
    bool is_title = text && !strstr(entry->arguments, ARGUMENT_SEPARATOR) && command_is_title(text);
    entry->current = NULL;
    if (!text || (reader->options->only_titles && !is_title))
        return;
    g_autofree char *abridged = command_line_abridge(text);
    g_autofree char *start = g_strndup(text, MAX_COMMAND_SIZE);
    entry->current = profile_command(reader->profile, entry->program, abridged);
    if (!entry->first)
        entry->first = profile_string(reader->profile, start);
}

static void read_command(CommandReader *reader, Entry *entry, const Process *process)
{
    const char *program = profile_string(reader->profile, process_name(process));
    if (program != entry->program) {
        g_free(entry->arguments);
        *entry = (Entry){.program = program};
    }
    entry->runs = process->refresh_count;
    g_autofree char *arguments = command_line_read(process);
    if (!arguments || g_strcmp0(arguments, entry->arguments) == 0 || !has_same_name(process))
        return;
    g_free(entry->arguments);
    entry->arguments = g_steal_pointer(&arguments);
    set_command(reader, entry);
}

static gboolean has_ended(void *serial G_GNUC_UNUSED, void *entry, void *reader)
{
    return ((Entry *)entry)->round != ((CommandReader *)reader)->round;
}

void command_reader_update(CommandReader *reader)
{
    const GPtrArray *processes = reader->target->processes;
    reader->round++;
    for (unsigned i = 0; i < processes->len && !reader->options->without_commands; i++) {
        const Process *process = processes->pdata[i];
        Entry *entry = entry_of(reader, process);
        if (!entry)
            g_hash_table_insert(reader->by_serial, GUINT_TO_POINTER(process->serial),
                                entry = g_new0(Entry, 1));
        if (!entry->program || entry->runs != process->refresh_count)
            read_command(reader, entry, process);
        entry->round = reader->round;
    }
    if (g_hash_table_size(reader->by_serial) > processes->len)
        g_hash_table_foreach_remove(reader->by_serial, has_ended, reader);
}

const CommandLine *command_reader_current(const CommandReader *reader, const Process *process)
{
    const Entry *entry = entry_of(reader, process);
    return entry ? entry->current : NULL;
}

const char *command_reader_first(const CommandReader *reader, const Process *process)
{
    const Entry *entry = entry_of(reader, process);
    return entry ? entry->first : NULL;
}
