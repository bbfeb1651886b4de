#include "base/near_names.h"

#include <stdbool.h>
#include <string.h>

enum {
    MAX_COMPARED = 64,
    MAX_EDITS = 2,
    MIN_PART = 3, /* a shorter name is a part of too many others */
    MAX_OFFERED = 5,
};

/* Levenshtein's. Neither text is longer than MAX_COMPARED. */
static unsigned edit_distance(const char *a, const char *b)
{
    unsigned row[MAX_COMPARED + 1], length = (unsigned)strlen(b);
    for (unsigned j = 0; j <= MAX_COMPARED; j++)
        row[j] = j;
    for (; *a; a++) {
        unsigned diagonal = row[0]++;
        for (unsigned j = 1; j <= length; j++) {
            unsigned replaced = diagonal + (*a != b[j - 1]), shorter = MIN(row[j], row[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, shorter + 1);
        }
    }
    return row[length];
}

static bool is_part_of(const char *part, const char *whole)
{
    return strlen(part) >= MIN_PART && strstr(whole, part);
}

/* From 0 to MAX_EDITS if the names are alike. */
static unsigned distance(const char *wanted, const char *name)
{
    g_autofree char *a = g_ascii_strdown(wanted, (gssize)strnlen(wanted, MAX_COMPARED));
    g_autofree char *b = g_ascii_strdown(name, (gssize)strnlen(name, MAX_COMPARED));
    if (is_part_of(a, b))
        return 0;
    unsigned edits = edit_distance(a, b);
    if (edits <= MAX_EDITS && 2 * (size_t)edits < strlen(a))
        return edits;
    return is_part_of(b, a) ? MAX_EDITS : MAX_EDITS + 1;
}

char *near_names(const char *wanted, const GPtrArray *names)
{
    const char *offered[MAX_OFFERED + 1] = {0};
    unsigned count = 0;
    for (unsigned edits = 0; edits <= MAX_EDITS; edits++)
        for (unsigned i = 0; i < names->len && count < MAX_OFFERED; i++)
            if (distance(wanted, names->pdata[i]) == edits &&
                !g_strv_contains(offered, names->pdata[i]))
                offered[count++] = names->pdata[i];
    return count ? g_strjoinv(", ", (char **)offered) : NULL;
}
