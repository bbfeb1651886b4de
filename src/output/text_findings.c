#include "output/text_findings.h"

#include "findings/findings.h"

enum {
    TEXT_INDENT = 5,
    MAX_EXAMPLES = 5,
};

static char *describe_snapshots(const Report *report, const Finding *finding)
{
    unsigned count = finding->snapshots->len, total = report->profile->snapshots->len;
    if (count == total)
        return g_strdup("Seen in every snapshot.");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Seen in %u of %u snapshots", count, total);
    g_autoptr(GArray) shown = finding_shown_snapshots(finding, report);
    unsigned listed = MIN(shown->len, (unsigned)MAX_EXAMPLES);
    for (unsigned i = 0; i < listed; i++)
        g_string_append_printf(text, "%s %u",
                               i                ? ","
                               : listed < count ? ", such as"
                                                : ":",
                               g_array_index(shown, unsigned, i) + 1);
    return g_string_free(g_string_append_c(text, '.'), false);
}

void print_findings(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) findings = report_findings(report);
    if (findings->len == 0)
        return;
    page_end_line(page);
    page_print(page, INK_HEADING, "Findings");
    page_end_line(page);
    for (unsigned i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        page_print(page, INK_PLAIN, "%3u. ", i + 1);
        page_print(page, INK_HEADING, "%s: ", finding->title);
        page_paragraph(page, INK_PLAIN, TEXT_INDENT, finding->text);
        if (finding->snapshots->len == 0 || report->profile->snapshots->len == 1 ||
            !profile_has_timeline(report->profile))
            continue;
        g_autofree char *snapshots = describe_snapshots(report, finding);
        page_tab(page, TEXT_INDENT);
        page_paragraph(page, INK_FAINT, TEXT_INDENT, snapshots);
    }
}
