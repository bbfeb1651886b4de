#include "profile/folded_reader.h"

#include <math.h>
#include <string.h>

#define LARGEST_TOTAL 1e18

struct FoldedReader {
    Profile *profile;
    GHashTable *locations; /* by name */
    unsigned lines, lines_with_two_counts;
};

FoldedReader *folded_reader_new(Profile *profile)
{
    FoldedReader *reader = g_new(FoldedReader, 1);
    *reader =
        (FoldedReader){profile, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), 0, 0};
    profile->origin = ORIGIN_FOLDED;
    profile->unit = UNIT_SAMPLES;
    return reader;
}

void folded_reader_free(FoldedReader *reader)
{
    g_hash_table_unref(reader->locations);
    g_free(reader);
}

static const Location *location_named(FoldedReader *reader, const char *name)
{
    const Location *location = g_hash_table_lookup(reader->locations, name);
    if (!location) {
        location = profile_add_label(reader->profile, name, NULL);
        g_hash_table_insert(reader->locations, g_strdup(name), (void *)location);
    }
    return location;
}

/* Returns where the number that ends `text` starts; NULL if it ends with none. */
static char *find_count(char *text)
{
    char *start = text + strlen(text);
    while (start > text && !g_ascii_isspace(start[-1]))
        start--;
    const char *end = start + strspn(start, "0123456789");
    if (end > start && *end == '.')
        end += 1 + strspn(end + 1, "0123456789");
    return start > text && end > start && !*end ? start : NULL;
}

/* False if it has too many frames. */
static bool read_stack(FoldedReader *reader, char *names, Sample *sample)
{
    const char *start = names;
    unsigned depth = 0;
    for (char *name; (name = strsep(&names, ";"));) {
        if (name == start && g_str_equal(name, FOLDED_INCOMPLETE))
            sample->stack_end = STACK_NOT_GIVEN;
        else if (++depth > DEEPEST_STACK)
            return false;
        else if (g_strstrip(name)[0])
            sample->stack =
                profile_stack(reader->profile, location_named(reader, name), sample->stack);
    }
    return true;
}

char *folded_reader_line(FoldedReader *reader, char *line, unsigned number)
{
    Profile *profile = reader->profile;
    if (!g_strstrip(line)[0] || line[0] == '#')
        return NULL;
    char *digits = find_count(line);
    if (!digits)
        return g_strdup_printf(
            "is neither a recording nor folded stacks: line %u does not end with a plain count\n"
            "Each line must be like: main;work 12",
            number);
    double count = g_ascii_strtod(digits, NULL);
    if (count != floor(count))
        return g_strdup_printf(
            "has the count %.20s at line %u, which is not a whole number\nScale the counts up.",
            digits, number);
    *digits = '\0';
    reader->lines++;
    reader->lines_with_two_counts += find_count(g_strchomp(line)) != NULL;
    Sample sample = {.thread_name = "all", .program = "folded"};
    if (count + (double)profile_trials(profile) > LARGEST_TOTAL ||
        !read_stack(reader, line, &sample))
        return g_strdup_printf("passes a limit at line %u\nCounts may add up to 10^18, and a stack "
                               "may have %d frames.",
                               number, DEEPEST_STACK);
    if (count == 0)
        return NULL;
    if (profile->threads->len == 0)
        profile_add_thread(profile, 0, 0);
    profile_add_snapshot(profile, (Snapshot){.weight_ns = (int64_t)count, .count = (int64_t)count});
    profile_add_sample(profile, profile->threads->pdata[0], profile_sample(profile, sample));
    return NULL;
}

char *folded_reader_finish(FoldedReader *reader)
{
    if (reader->lines > 1 && reader->lines_with_two_counts == reader->lines)
        return g_strdup(
            "has two numbers at the end of every line, as a difference of two profiles has\n"
            "Give the two profiles to `stackshot diff`.");
    return NULL;
}
