#include "cli/values.h"

#include <math.h>
#include <string.h>

#include "base/units.h"

#define MIN_RATE_HZ 0.0001
#define MAX_DURATION_NS (NS_PER_SECOND * 3600 * 24 * 365)

bool usage_error(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(USAGE_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

bool parse_count(const char *option, const char *text, unsigned min, unsigned max, unsigned *count,
                 GError **error)
{
    guint64 value;
    if (!g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
        return usage_error(error, "%s needs a whole number from %u to %u, not '%s'", option, min,
                           max, text);
    *count = (unsigned)value;
    return true;
}

/* A plain decimal only: no sign, exponent, hexadecimal, inf or nan. Returns NAN otherwise. */
static double take_decimal(const char *text, const char **rest)
{
    size_t length = strspn(text, "0123456789.");
    char *end;
    double value = g_ascii_strtod(text, &end);
    *rest = end;
    return length > 0 && end == text + length ? value : NAN;
}

bool parse_duration(const char *option, const char *text, int64_t *ns, GError **error)
{
    static const struct {
        const char *suffix;
        int64_t ns;
    } units[] = {{"", NS_PER_SECOND},
                 {"ms", NS_PER_MS},
                 {"s", NS_PER_SECOND},
                 {"m", 60 * NS_PER_SECOND},
                 {"h", 3600 * NS_PER_SECOND}};
    const char *suffix;
    double count = take_decimal(text, &suffix);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double value = count * (double)units[i].ns;
        if (g_str_equal(suffix, units[i].suffix) && value >= NS_PER_MS &&
            value <= (double)MAX_DURATION_NS) {
            *ns = llround(value);
            return true;
        }
    }
    return usage_error(error,
                       "%s needs a time from 1ms to a year, such as 2, 1.5s, 200ms or 5m, "
                       "not '%s'",
                       option, text);
}

bool parse_rate(const char *option, const char *text, int64_t *interval_ns, GError **error)
{
    const char *suffix;
    double rate = take_decimal(text, &suffix);
    bool in_range = rate >= MIN_RATE_HZ && rate <= MAX_RATE_HZ;
    if (!in_range || (*suffix && g_ascii_strcasecmp(suffix, "hz") != 0))
        return usage_error(error, "%s needs snapshots per second, from %g to %d, not '%s'", option,
                           MIN_RATE_HZ, MAX_RATE_HZ, text);
    *interval_ns = llround(NS_PER_SECOND / rate);
    return true;
}

bool parse_regex(const char *option, const char *text, GRegex **regex, GError **error)
{
    if (!text[0] || !g_utf8_validate(text, -1, NULL))
        return usage_error(error, "%s needs a regular expression, not '%s'", option, text);
    g_autoptr(GRegex) earlier = g_steal_pointer(regex);
    g_autofree char *pattern =
        earlier ? g_strdup_printf("(?:%s)|%s", g_regex_get_pattern(earlier), text) : g_strdup(text);
    g_autoptr(GError) cause = NULL;
    *regex = g_regex_new(pattern, 0, 0, &cause);
    return *regex || usage_error(error,
                                 "%s needs a regular expression, not '%s'\n%s. To match a "
                                 "symbol such as ( or +, put \\ before it.",
                                 option, text, cause->message);
}
