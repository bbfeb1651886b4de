#include "profile/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "profile/census.h"
#include "profile/folded_reader.h"
#include "profile/replay.h"

enum {
    CHUNK_SIZE = 64 * 1024,
    LONGEST_LINE = 16 * 1024 * 1024,
    LARGEST_DOCUMENT = 32 * 1024 * 1024,
};

#define LARGEST_TEXT (INT64_C(8) << 30)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    Profile *profile;
    Replay *replay;
    FoldedReader *folded;
    GString *document; /* JSON that is no recording, and so may be a census */
    unsigned line_number;
    bool is_cut_short;
} Loader;

static void loader_clear(Loader *loader)
{
    g_clear_pointer(&loader->replay, replay_free);
    g_clear_pointer(&loader->folded, folded_reader_free);
    if (loader->document)
        g_string_free(loader->document, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loader, loader_clear)

static char *choose_reader(Loader *loader, const char *line)
{
    Profile *profile = loader->profile;
    bool is_json = line[0] == '{' && (line[1] == '"' || g_ascii_isspace(line[1]) || !line[1]);
    if (is_json && strstr(line, "\"format\"") && !strstr(line, "\"types\""))
        loader->replay = replay_new(profile);
    else if (is_json)
        loader->document = g_string_new(NULL);
    else if (profile->snapshots->len > 0 &&
             !profile_can_merge(profile, ORIGIN_FOLDED, UNIT_SAMPLES))
        return g_strdup(PROFILE_CANNOT_MERGE);
    else
        loader->folded = folded_reader_new(profile);
    return NULL;
}

/* `line` has a NUL after its `size` bytes. */
static char *take_line(Loader *loader, char *line, size_t size)
{
    size_t skipped = loader->line_number++ == 0 && g_str_has_prefix(line, BYTE_ORDER_MARK)
                         ? strlen(BYTE_ORDER_MARK)
                         : 0;
    line += skipped;
    size -= skipped;
    if (!loader->replay && strlen(line) < size)
        return g_strdup("is neither a recording nor folded stacks in UTF-8\nFor a core file use "
                        "`stackshot core`; "
                        "convert UTF-16 with iconv, and perf.data with stackcollapse-perf.pl.");
    if (strspn(line, " \t\r") == size)
        return NULL;
    char *fault =
        loader->replay || loader->folded || loader->document ? NULL : choose_reader(loader, line);
    if (fault)
        return fault;
    if (loader->replay)
        return replay_line(loader->replay, line, size);
    if (loader->document)
        return g_string_append(loader->document, line)->len > LARGEST_DOCUMENT
                   ? g_strdup(REPLAY_OTHER_JSON)
                   : NULL;
    for (char *part; !fault && (part = strsep(&line, "\r"));)
        fault = folded_reader_line(loader->folded, part, loader->line_number);
    return fault;
}

/* Takes the whole lines out of `text`. Those before `fresh` have been searched for already. */
static char *take_lines(Loader *loader, GString *text, size_t fresh)
{
    char *fault = NULL, *start = text->str, *end = start + text->len;
    for (char *newline = start + fresh;
         !fault && (newline = memchr(newline, '\n', (size_t)(end - newline))); start = ++newline) {
        *newline = '\0';
        fault = take_line(loader, start, (size_t)(newline - start));
    }
    g_string_erase(text, 0, start - text->str);
    if (!fault && text->len > LONGEST_LINE)
        return g_strdup("has a line longer than the limit of 16 MiB\nCheck that it is a recording "
                        "or folded stacks.");
    return fault;
}

static char *take_rest(Loader *loader, gzFile file, GString *text)
{
    int code;
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return g_strdup_printf("cannot be read: %s\nGive a recording, or - for standard input.",
                               g_strerror(errno));
    /* A crash can leave rubbish where the end should be. */
    bool lacks_end = loader->replay && !replay_has_ended(loader->replay);
    if (code != Z_OK && code != Z_BUF_ERROR && !lacks_end)
        return g_strdup(
            "is damaged: its compressed data is corrupt\nCopy it again, in binary mode.");
    loader->is_cut_short = code != Z_OK;
    /* A recording's last line may be torn, whereas a text's may only lack its newline. */
    bool is_torn = loader->is_cut_short || (loader->replay && !g_str_has_suffix(text->str, "}]"));
    char *fault = is_torn ? NULL : take_line(loader, text->str, text->len);
    if (!fault && loader->replay) {
        replay_settle(loader->replay);
        loader->is_cut_short = !replay_has_ended(loader->replay);
    }
    if (!fault && loader->document)
        return census_read_json(loader->profile, loader->document->str, loader->document->len);
    return !fault && loader->folded ? folded_reader_finish(loader->folded) : fault;
}

static char *read_all(Loader *loader, gzFile file)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
    int64_t total = 0;
    for (int size; (size = gzread(file, chunk, CHUNK_SIZE)) > 0; total += size) {
        g_string_append_len(text, chunk, size);
        char *fault = take_lines(loader, text, text->len - (size_t)size);
        if (fault)
            return fault;
        if (total > LARGEST_TEXT)
            return g_strdup("unpacks to more than the limit of 8 GiB\nRecord for less time, or at "
                            "a lower rate.");
    }
    return take_rest(loader, file, text);
}

bool profile_load(Profile *profile, const char *path, GError **error)
{
    bool is_input = g_str_equal(path, "-");
    const char *name = is_input ? "standard input" : path;
    int fd = is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        g_set_error(error, LOAD_ERROR, 0,
                    "cannot open %s: %s\nCheck the path, and that you may read it.", name,
                    g_strerror(errno));
        return false;
    }
    gzFile file = gzdopen(fd, "r");
    g_auto(Loader) loader = {.profile = profile};
    unsigned count_before = profile->snapshots->len;
    g_autofree char *fault = read_all(&loader, file);
    gzclose(file);
    if (!fault && profile->snapshots->len == count_before)
        fault = g_strdup(
            "has no samples in it\nIf it came from `stackshot record`, see what that printed.");
    if (fault)
        g_set_error(error, LOAD_ERROR, 0, "%s %s", name, fault);
    else if (loader.is_cut_short)
        profile_add_note(profile,
                         "%s " LOAD_CUT_SHORT
                         ", as when its writer is killed or the disk fills up. This is what it "
                         "has; the last frames may lack their names.",
                         name);
    return !fault;
}
