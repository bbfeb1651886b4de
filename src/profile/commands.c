#include "profile/commands.h"

#include <string.h>

enum {
    MAX_WORDS = 512,
    MAX_PATH_SIZE = 40,
    MAX_BRIEF_SIZE = 200,
};

bool command_is_title(const char *text)
{
    size_t length = strcspn(text, " ");
    return length > 1 && text[length - 1] == ':' && text[length];
}

static GStrv words_of(const CommandLine *command)
{
    return g_strsplit_set(command->text, " \n\t", MAX_WORDS);
}

/* The option that word `index` (at least 1) may be the value of; "" if there is none. */
static const char *option_before(char *const *words, unsigned index)
{
    const char *before = words[index - 1];
    return index > 1 && words[index][0] != '-' && before[0] == '-' && !strchr(before, '=') ? before
                                                                                           : "";
}

/* A value counts with its option, so that "-x 1 -y 2" differs from "-x 2 -y 1". */
static char *key_of(char *const *words, unsigned index)
{
    return g_strconcat(option_before(words, index), " ", words[index], NULL);
}

static gboolean is_missing(void *key, void *value G_GNUC_UNUSED, void *other)
{
    return !g_hash_table_contains(other, key);
}

/* The set of the keys that all the siblings have; empty for a lone one. */
static GHashTable *common_keys(const GPtrArray *siblings)
{
    GHashTable *common = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned s = 0; s < siblings->len && siblings->len > 1; s++) {
        g_auto(GStrv) words = words_of(siblings->pdata[s]);
        g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (unsigned i = 1; words[0] && words[i]; i++)
            g_hash_table_add(s == 0 ? common : own, key_of(words, i));
        if (s > 0)
            g_hash_table_foreach_remove(common, is_missing, own);
    }
    return common;
}

/* A file that a compiler reads, and not a name that it is given for its output. */
static bool is_source(char *const *words, unsigned index)
{
    static const char *const extensions[] = {".c",   ".cc", ".cpp", ".cxx", ".C", ".m",
                                             ".mm",  ".cu", ".rs",  ".go",  ".S", ".java",
                                             ".f90", ".f",  ".cs",  NULL};
    static const char *const naming[] = {"-dumpbase", "-dumpbase-ext", "-main-file-name", "-o",
                                         NULL};
    const char *extension = strrchr(words[index], '.');
    return extension && words[index][0] != '-' && g_strv_contains(extensions, extension) &&
           !g_strv_contains(naming, option_before(words, index));
}

/* The end of a long path says the most. */
static void append_word(GString *brief, const char *word)
{
    size_t length = strlen(word);
    const char *end = length > MAX_PATH_SIZE && word[0] != '-'
                          ? strchr(word + length - MAX_PATH_SIZE, '/')
                          : NULL;
    if (!word[0] || g_str_has_suffix(brief->str, " …"))
        return;
    if (brief->len > MAX_BRIEF_SIZE)
        g_string_append(brief, " …");
    else
        g_string_append_printf(brief, "%s%s%s", brief->len ? " " : "", end ? "…" : "",
                               end ? end : word);
}

static char *shorten_arguments(char *const *words, GHashTable *common)
{
    g_autoptr(GString) sources = g_string_new(NULL);
    g_autoptr(GString) all = g_string_new(NULL);
    for (unsigned i = 1; words[0] && words[i]; i++) {
        g_autofree char *key = key_of(words, i);
        if (g_hash_table_contains(common, key))
            continue;
        if (is_source(words, i))
            append_word(sources, words[i]);
        g_autofree char *option = g_strconcat(" ", option_before(words, i), NULL);
        if (g_hash_table_contains(common, option))
            append_word(all, option + 1);
        append_word(all, words[i]);
    }
    return g_strdup(sources->len ? sources->str : all->str);
}

/*
 * A title is a phrase, so it loses only the words that it begins with in common with the other
 * titles. Returns the bytes of those, which always leave a word.
 */
static size_t common_title_start(const GPtrArray *siblings)
{
    const char *first = NULL;
    size_t length = 0;
    unsigned count = 0;
    for (unsigned s = 0; s < siblings->len; s++) {
        const char *text = ((const CommandLine *)siblings->pdata[s])->text;
        if (!command_is_title(text))
            continue;
        first = first ? first : text;
        size_t same = 0;
        while (text[same] && text[same] == first[same])
            same++;
        length = count++ ? MIN(length, same) : same;
    }
    while (length > 0 && first[length - 1] != ' ')
        length--;
    return count > 1 ? length : 0;
}

GPtrArray *commands_shorten(const GPtrArray *siblings)
{
    GPtrArray *briefs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) common = common_keys(siblings);
    size_t title_start = common_title_start(siblings);
    for (unsigned s = 0; s < siblings->len; s++) {
        const CommandLine *command = siblings->pdata[s];
        const char *text = command->text;
        g_auto(GStrv) words = words_of(command);
        g_ptr_array_add(briefs, command_is_title(text)
                                    ? g_strdup(text + MAX(title_start, strcspn(text, " ") + 1))
                                    : shorten_arguments(words, common));
    }
    return briefs;
}
