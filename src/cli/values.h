/* The values of options. Each parser fails with a USAGE_ERROR that names `option`. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define USAGE_ERROR (g_quark_from_static_string("stackshot-usage-error"))

enum {
    HIGHEST_RATE = 10000,
};

/* Sets a USAGE_ERROR, and returns false. */
bool usage_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool parse_count(const char *option, const char *text, unsigned least, unsigned most,
                 unsigned *count, GError **error);
/* Seconds, or a number with ms, s, m or h. */
bool parse_duration(const char *option, const char *text, int64_t *ns, GError **error);
/* Hertz, given back as the time between two snapshots. */
bool parse_rate(const char *option, const char *text, int64_t *interval_ns, GError **error);
/* If `regex` is set already, it comes to match either. */
bool parse_regex(const char *option, const char *text, GRegex **regex, GError **error);
