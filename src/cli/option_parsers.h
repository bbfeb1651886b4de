/* The parsers that store each option's value in Options. */
#pragma once

#include "cli/options.h"

/* Returns false, with a USAGE_ERROR, if `text` is invalid. `text` must outlive `options`. */
typedef bool OptionParser(Options *options, const char *text, GError **error);

OptionParser parse_pid, parse_unit, parse_cgroup, parse_port, parse_timeout, parse_show, parse_stop,
    parse_format, parse_by, parse_callers, add_counted, parse_overhead, parse_samples,
    parse_interval, parse_sampling_duration, parse_library, parse_fetch_timeout,
    parse_debug_directory, parse_source_map, parse_tids, add_thread_glob, parse_state, parse_from,
    parse_to, parse_focus, parse_ignore, parse_stall, parse_save_limit, add_output;
