/* Parsers for the types of option value. Each fails with a USAGE_ERROR that names `option`. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define USAGE_ERROR (g_quark_from_static_string("stackshot-usage-error"))

enum {
    MAX_RATE_HZ = 10000,
};

/* Sets a USAGE_ERROR, and returns false. */
bool usage_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Parses a whole number from `min` to `max`, inclusive. */
bool parse_count(const char *option, const char *text, unsigned min, unsigned max, unsigned *count,
                 GError **error);
/* Parses a number of seconds, or a number with the suffix ms, s, m or h. */
bool parse_duration(const char *option, const char *text, int64_t *ns, GError **error);
/* Parses a rate in hertz, and stores the time between two snapshots. */
bool parse_rate(const char *option, const char *text, int64_t *interval_ns, GError **error);
/* Compiles `text`. If `*regex` is set already, the result matches either expression. */
bool parse_regex(const char *option, const char *text, GRegex **regex, GError **error);
