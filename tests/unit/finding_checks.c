#include "unit/finding_checks.h"

#include <math.h>
#include <string.h>

/* Returns `errors` as lasting text, followed by all the findings unless it is empty. */
static const char *with_findings(GString *errors, const GPtrArray *findings)
{
    for (unsigned i = 0; errors->len > 0 && i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        g_string_append_printf(errors, "\n  %u. %s: %s", i, finding->title, finding->text);
    }
    return keep_text(errors);
}

static void compare(GString *errors, const char *what, const char *actual, const char *expected)
{
    if (expected && !g_str_equal(actual, expected))
        append_item(errors, "\n", "%s: got \"%s\", expected \"%s\"", what, actual, expected);
}

static const char *ranges_as_text(const GArray *numbers)
{
    GString *text = g_string_new(NULL);
    const unsigned *values = (const void *)numbers->data;
    for (unsigned first = 0, last = 0; first < numbers->len; first = ++last) {
        while (last + 1 < numbers->len && values[last + 1] == values[last] + 1)
            last++;
        append_item(text, " ", "%u", values[first]);
        if (last > first)
            g_string_append_printf(text, "-%u", values[last]);
    }
    return keep_text(text);
}

const char *titles_mismatch(ProfileBuilder *builder, const char *titles)
{
    const GPtrArray *findings = build_findings(builder);
    GString *actual = g_string_new(NULL), *errors = g_string_new(NULL);
    for (unsigned i = 0; i < findings->len; i++)
        append_item(actual, ", ", "%s", ((const Finding *)findings->pdata[i])->title);
    compare(errors, "findings", keep_text(actual), titles);
    return with_findings(errors, findings);
}

static void compare_text(GString *errors, const char *text, const ExpectedFinding *expected)
{
    compare(errors, "text", text, expected->text);
    for (size_t i = 0; i < G_N_ELEMENTS(expected->says) && expected->says[i]; i++)
        if (!strstr(text, expected->says[i]))
            append_item(errors, "\n", "the text lacks \"%s\"", expected->says[i]);
    if (expected->omits && strstr(text, expected->omits))
        append_item(errors, "\n", "the text has \"%s\"", expected->omits);
}

const char *finding_mismatch(ProfileBuilder *builder, unsigned index, ExpectedFinding expected)
{
    const GPtrArray *findings = build_findings(builder);
    GString *errors = g_string_new(NULL);
    if (index >= findings->len) {
        g_string_printf(errors, "there is no finding %u", index);
        return with_findings(errors, findings);
    }
    const Finding *finding = findings->pdata[index];
    compare(errors, "kind", finding->kind, expected.kind);
    compare(errors, "tids", numbers_as_text(finding->tids), expected.tids);
    compare(errors, "behind", numbers_as_text(finding->behind), expected.behind);
    compare(errors, "site", frame_as_text(finding->site), expected.site);
    compare(errors, "snapshots", ranges_as_text(finding->snapshots), expected.snapshots);
    if (expected.share != 0 && !(fabs(finding->share.value - expected.share) < 1e-9))
        append_item(errors, "\n", "share: got %g, expected %g", finding->share.value,
                    expected.share);
    compare_text(errors, finding->text, &expected);
    return with_findings(errors, findings);
}

const char *absence_mismatch(ProfileBuilder *builder, const char *title)
{
    const GPtrArray *findings = build_findings(builder);
    GString *errors = g_string_new(NULL);
    for (unsigned i = 0; i < findings->len; i++)
        if (g_str_equal(((const Finding *)findings->pdata[i])->title, title))
            append_item(errors, "\n", "finding %u should not be there", i);
    return with_findings(errors, findings);
}
