/* Reading the value of each option into Options. */
#pragma once

#include "cli/options.h"

/* Returns false, with a USAGE_ERROR, if `text` is no value for the option. It must outlive
 * `options`. */
typedef bool OptionParser(Options *options, const char *text, GError **error);

OptionParser parse_pid, parse_show, parse_stop, parse_format, parse_by, parse_callers, add_counted,
    parse_overhead, parse_samples, parse_interval, parse_length, parse_library, parse_fetch_timeout,
    parse_debug_directory, parse_source_map, parse_tids, add_thread_glob, parse_state, parse_from,
    parse_to, parse_focus, parse_ignore, add_output;
