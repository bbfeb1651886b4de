#include "profile/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "profile/folded_reader.h"
#include "profile/heap_snapshot.h"
#include "profile/replay.h"

enum {
    CHUNK_SIZE = 64 * 1024,
    MAX_LINE_LENGTH = 16 * 1024 * 1024,
    MAX_DOCUMENT_SIZE = 32 * 1024 * 1024,
};

#define MAX_TEXT_SIZE (INT64_C(8) << 30)
#define OUT_OF_MEMORY "cannot be read: out of memory\nRaise the limit on memory, or free some."
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    Profile *profile;
    Replay *replay;
    FoldedReader *folded;
    GString *document; /* JSON that is no recording, and so may be a heap snapshot */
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
    else if (profile->snapshots->len > 0 && profile->origin != ORIGIN_FOLDED)
        return g_strdup(PROFILE_CANNOT_MERGE);
    else
        loader->folded = folded_reader_new(profile);
    return NULL;
}

/* `line` has a NUL after its `size` bytes. Like all these functions, returns NULL or an error. */
static char *read_line(Loader *loader, char *line, size_t size)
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
    char *problem =
        loader->replay || loader->folded || loader->document ? NULL : choose_reader(loader, line);
    if (problem)
        return problem;
    if (loader->replay)
        return replay_line(loader->replay, line, size);
    if (loader->document)
        return g_string_append(loader->document, line)->len > MAX_DOCUMENT_SIZE
                   ? g_strdup(REPLAY_OTHER_JSON)
                   : NULL;
    for (char *part; !problem && (part = strsep(&line, "\r"));)
        problem = folded_reader_line(loader->folded, part, loader->line_number);
    return problem;
}

/* Reads and removes the complete lines of `text`, whose first `searched` bytes have no newline. */
static char *read_lines(Loader *loader, GString *text, size_t searched)
{
    char *problem = NULL, *start = text->str, *end = start + text->len;
    for (char *newline = start + searched;
         !problem && (newline = memchr(newline, '\n', (size_t)(end - newline)));
         start = ++newline) {
        *newline = '\0';
        problem = read_line(loader, start, (size_t)(newline - start));
    }
    g_string_erase(text, 0, start - text->str);
    if (!problem && text->len > MAX_LINE_LENGTH)
        return g_strdup("has a line longer than the limit of 16 MiB\nCheck that it is a recording "
                        "or folded stacks.");
    return problem;
}

static char *finish_file(Loader *loader, gzFile file, GString *text)
{
    int code;
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return g_strdup_printf("cannot be read: %s\nGive a recording, or - for standard input.",
                               g_strerror(errno));
    if (code == Z_MEM_ERROR)
        return g_strdup(OUT_OF_MEMORY);
    /* After a crash, a recording may have garbage in place of its end; what precedes it is good. */
    bool lacks_end = loader->replay && !replay_has_ended(loader->replay);
    if (code != Z_OK && code != Z_BUF_ERROR && !lacks_end)
        return g_strdup(
            "is damaged: its compressed data is corrupt\nCopy it again, in binary mode.");
    loader->is_cut_short = code != Z_OK;
    /* A recording's last line may be half written. In other files it only lacks its newline. */
    bool is_partial =
        loader->is_cut_short || (loader->replay && !g_str_has_suffix(text->str, "}]"));
    char *problem = is_partial ? NULL : read_line(loader, text->str, text->len);
    if (!problem && loader->replay) {
        replay_flush(loader->replay);
        loader->is_cut_short = !replay_has_ended(loader->replay);
    }
    if (!problem && loader->document)
        return heap_snapshot_read_json(loader->profile, loader->document->str,
                                       loader->document->len);
    return !problem && loader->folded ? folded_reader_finish(loader->folded) : problem;
}

static char *read_all(Loader *loader, gzFile file)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
    int64_t total = 0;
    for (int size; (size = gzread(file, chunk, CHUNK_SIZE)) > 0; total += size) {
        g_string_append_len(text, chunk, size);
        char *problem = read_lines(loader, text, text->len - (size_t)size);
        if (problem)
            return problem;
        if (total > MAX_TEXT_SIZE)
            return g_strdup("unpacks to more than the limit of 8 GiB\nRecord for less time, or at "
                            "a lower rate.");
    }
    return finish_file(loader, file, text);
}

bool profile_load(Profile *profile, const char *path, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    const char *name = is_stdin ? "standard input" : path;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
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
    g_autofree char *problem = file ? read_all(&loader, file) : g_strdup(OUT_OF_MEMORY);
    gzclose(file);
    if (!problem && profile->snapshots->len == count_before)
        problem = g_strdup(
            "has no samples in it\nIf it came from `stackshot record`, see what that printed.");
    if (problem)
        g_set_error(error, LOAD_ERROR, 0, "%s %s", name, problem);
    else if (loader.is_cut_short)
        profile_add_note(profile,
                         "%s " LOAD_CUT_SHORT
                         ", as when its writer is killed or the disk fills up. This is what it "
                         "has; the last frames may lack their names.",
                         name);
    return !problem;
}
