#include "cli/option_table.h"

#include <stddef.h>

const CommandRule command_rules[COMMAND_COUNT] = {
    [COMMAND_ATTACH] = {"", "-p PID", .summary = "sample running processes"},
    [COMMAND_RUN] = {"run", "-- PROGRAM ARGS", .summary = "sample a program from start to exit",
                     .may_launch = true},
    [COMMAND_RECORD] = {"record", "-p PID | -- PROGRAM", .summary = "sample into stackshot.shot",
                        .may_launch = true},
    [COMMAND_REPORT] = {"report", "FILE...", .summary = "read recordings or folded stacks",
                        .takes_files = true},
    [COMMAND_DIFF] = {"diff", "BEFORE AFTER", .summary = "what changed between two of them",
                      .takes_files = true},
    [COMMAND_TOP] = {"top", "-p PID", .summary = "a live view"},
    [COMMAND_CORE] = {"core", "CORE", .summary = "one snapshot, from a core file",
                      .takes_files = true},
    [COMMAND_ALLOC] = {"alloc", "-p PID | -- PROGRAM", .summary = "who allocates",
                       .may_launch = true},
    [COMMAND_HEAP] = {"heap", "-p PID", .summary = "what is alive on the heap"},
    [COMMAND_WATCH] = {"watch", "-p PID", .summary = "report each stall or hang"},
};

Command command_named(const char *word)
{
    for (Command command = COMMAND_ATTACH + 1; word && command < COMMAND_COUNT; command++)
        if (g_str_equal(word, command_rules[command].name))
            return command;
    return COMMAND_ATTACH;
}

#define ATTACH (1U << COMMAND_ATTACH)
#define RUN (1U << COMMAND_RUN)
#define CORE (1U << COMMAND_CORE)
#define RECORD (1U << COMMAND_RECORD)
#define REPORT (1U << COMMAND_REPORT)
#define DIFF (1U << COMMAND_DIFF)
#define TOP (1U << COMMAND_TOP)
#define ALLOC (1U << COMMAND_ALLOC)
#define HEAP (1U << COMMAND_HEAP)
#define WATCH (1U << COMMAND_WATCH)
#define SAMPLING (ATTACH | RUN | RECORD)
#define SELECTING (ATTACH | RECORD | TOP | ALLOC | HEAP | WATCH)
#define UNWINDING (SAMPLING | CORE | TOP | ALLOC | WATCH)
#define REPORTING (SAMPLING | CORE | REPORT | ALLOC)
#define FILTERING (REPORTING | DIFF | TOP)
#define ALL G_MAXUINT

#define FLAG(member) .flag = offsetof(Options, member)
#define TEXT(member) .text = offsetof(Options, member)
#define PARSED(function) .apply = (function)

const OptionRule option_rules[] = {
    {"pid", 'p', SELECTING, "PID", "IDs or names, as in 4312,4320 or nginx", PARSED(parse_pid),
     .heading = "Processes (each may repeat, and stand for -p PID)"},
    {"unit", 0, SELECTING, "UNIT", "those of a systemd unit", PARSED(parse_unit)},
    {"cgroup", 0, SELECTING, "DIR", "those of a cgroup, such as a container's",
     PARSED(parse_cgroup)},
    {"port", 0, SELECTING, "N", "those that serve a port", PARSED(parse_port)},

    {"samples", 'n', SAMPLING, "N", "take N snapshots", PARSED(parse_samples),
     .heading = "Sampling"},
    {"rate", 'r', SAMPLING | TOP, "HZ", "snapshots a second", PARSED(parse_interval)},
    {"duration", 'd', SAMPLING | ALLOC | WATCH, "TIME", "for how long, as in 2, 1.5s, 200ms or 5m",
     PARSED(parse_sampling_duration)},
    {"timeout", 0, RUN, "TIME", "then say why it is stuck, end it, and exit 124",
     PARSED(parse_timeout)},
    {"on-demand", 0, SAMPLING, NULL, "a snapshot for each SIGUSR1, or with -p each Enter",
     FLAG(on_demand)},
    {"children", 0, SAMPLING | TOP | ALLOC | WATCH, NULL,
     "sample descendants too (default for a PROGRAM)", FLAG(children)},
    {"no-children", 0, SAMPLING | TOP | ALLOC | WATCH, NULL, "look at no other process",
     FLAG(no_children)},
    {"stop", 0, SAMPLING | TOP | HEAP | WATCH, "running|all|none",
     "the threads that may be stopped (default running)", PARSED(parse_stop)},
    {"no-command-lines", 0, REPORTING | TOP | WATCH, NULL, "leave out the processes' command lines",
     FLAG(symbols.without_commands)},
    {"calls", 0, SAMPLING, "FUNCTION", "count its calls exactly; up to four", PARSED(add_counted)},
    {"overhead", 0, ALLOC, "PERCENT", "how much alloc may slow a thread (default 10)",
     PARSED(parse_overhead)},

    {"args", 0, SAMPLING | CORE, NULL, "show the values of arguments", FLAG(symbols.with_arguments),
     .heading = "Symbols"},
    {"debug-dir", 0, UNWINDING | HEAP, "DIR", "seek debug files here too; may be repeated",
     PARSED(parse_debug_directory)},
    {"source-map", 0, UNWINDING, "OLD=NEW", "read the sources that were under OLD from NEW",
     PARSED(parse_source_map)},
    {"fetch-timeout", 0, UNWINDING, "TIME", "how long to give DEBUGINFOD_URLS (default 30s)",
     PARSED(parse_fetch_timeout)},
    {"exe", 0, CORE, "FILE", "where a core's program is now", TEXT(core.program)},
    {"sysroot", 0, CORE, "DIR", "where a core's libraries are now", TEXT(core.sysroot)},

    {"tid", 0, FILTERING, "LIST", "only these threads, as in 4315,4316", PARSED(parse_tids),
     .heading = "Filters"},
    {"thread", 0, FILTERING, "GLOB", "only threads with such names", PARSED(add_thread_glob)},
    {"state", 0, FILTERING & ~ALLOC, "running|waiting", "only threads in that state",
     PARSED(parse_state)},
    {"from", 0, REPORTING | DIFF, "TIME", "only from this long after the start",
     PARSED(parse_from)},
    {"to", 0, REPORTING | DIFF, "TIME", "only up to this long after the start", PARSED(parse_to)},
    {"focus", 0, FILTERING | HEAP, "REGEX", "only stacks with such a function, or such types",
     PARSED(parse_focus)},
    {"ignore", 0, FILTERING | HEAP, "REGEX", "none of those", PARSED(parse_ignore)},

    {"show", 0, REPORTING & ~ALLOC, "N|all", "print N snapshots, drawn at random (default 20)",
     PARSED(parse_show), .heading = "Report"},
    {"all-threads", 'a', (REPORTING & ~ALLOC) | TOP, NULL,
     "print every thread in full, and count idle ones", FLAG(report.all_threads)},
    {"kernel", 0, SAMPLING | REPORT | TOP, NULL, "show the frames in the kernel too",
     FLAG(report.with_kernel)},
    {"native", 0, REPORTING | TOP | WATCH, NULL, "show an interpreter's or a VM's own frames too",
     FLAG(report.with_native)},
    {"by", 0, REPORTING, "function|line|thread|process|module", "what the summary has a row for",
     PARSED(parse_by)},
    {"tree", 0, REPORTING, NULL, "sum up as a call tree", FLAG(report.tree)},
    {"callers", 0, REPORTING, "FUNCTION", "sum up its callers and callees", PARSED(parse_callers)},
    {"library", 0, REPORTING | TOP | WATCH, "REGEX", "blame the callers of such functions or files",
     PARSED(parse_library)},
    {"stall", 0, SAMPLING | REPORT | TOP | WATCH, "TIME", "what counts as a stall (default 100ms)",
     PARSED(parse_stall)},
    {"save", 0, WATCH, "DIR", "keep a recording of each event there", TEXT(save_directory)},
    {"save-limit", 0, WATCH, "MB", "the most that those may take (default 100)",
     PARSED(parse_save_limit)},
    {"output", 'o', FILTERING | HEAP, "FILE", "write there (- is standard output); may repeat",
     PARSED(add_output)},
    {"format", 'f', FILTERING | HEAP | WATCH, "FORMAT",
     "of every output (default: by FILE's extension)", PARSED(parse_format)},

    {"help", 'h', ALL, NULL, "print this help, or that of a command", FLAG(wants_help),
     .heading = "Other"},
    {"version", 'V', ALL, NULL, "print the version", FLAG(wants_version)},
    {0},
};

char *command_format_names(Command command)
{
    return command == COMMAND_WATCH ? g_strdup("text, json")
                                    : format_list_names(command == COMMAND_DIFF);
}
