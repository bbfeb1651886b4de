#include "watch/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/page.h"

/* Only files with such names are ever deleted. They sort by time. */
#define RECORDING_PATTERN "^watch-[0-9]{8}T[0-9]{6}\\.[0-9]{6}Z-[0-9]+\\.shot$"

enum {
    INDENT = 4,
};

static GDateTime *date_of(int64_t monotonic_ns)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return g_date_time_add(now, (monotonic_ns - clock_now()) / NS_PER_US);
}

/* An entry that says that something has ended is dated by that end. */
static GDateTime *date_of_entry(const Entry *entry)
{
    return date_of(entry->start_ns + (g_str_equal(entry->kind, "ended") ? entry->duration_ns : 0));
}

static void write_json(const Journal *journal, const Entry *entry)
{
    g_autoptr(GDateTime) date = date_of_entry(entry);
    g_autofree char *time = g_date_time_format_iso8601(date);
    g_autofree char *recording =
        entry->recording ? g_filename_display_name(entry->recording) : NULL;
    json_t *object = json_pack(
        "{s:s, s:s, s:i, s:i, s:I, s:I, s:b, s:s?, s:o, s:s?}", "time", time, "kind", entry->kind,
        "pid", entry->pid, "tid", entry->tid, "start_ns",
        (json_int_t)(entry->start_ns - journal->start_ns), "duration_ns",
        (json_int_t)entry->duration_ns, "ongoing", entry->is_ongoing, "cause", entry->cause, "text",
        json_sprintf("%s: %s", entry->title, entry->text), "recording", recording);
    json_dumpf(object, journal->file, JSON_ENSURE_ASCII);
    json_decref(object);
    fputc('\n', journal->file);
}

static void write_text(const Journal *journal, const Entry *entry)
{
    g_autoptr(GDateTime) date = date_of_entry(entry);
    g_autofree char *time = g_date_time_format(date, "%F %T");
    Page page = {.file = journal->file, .style = journal->style};
    page_print(&page, INK_FAINT, "%s.%03d ", time, g_date_time_get_microsecond(date) / 1000);
    page_print(&page, INK_HEADING, "%s: ", entry->title);
    page_paragraph(&page, INK_PLAIN, INDENT, entry->text);
    if (entry->recording) {
        page_tab(&page, INDENT);
        page_print(&page, INK_FAINT, "Saved as %s", entry->recording);
        page_end_line(&page);
    }
}

bool journal_write(const Journal *journal, const Entry *entry)
{
    (journal->is_json ? write_json : write_text)(journal, entry);
    return fflush(journal->file) == 0 && !ferror(journal->file);
}

static int newest_first(const void *left, const void *right)
{
    return strcmp(*(char *const *)right, *(char *const *)left);
}

static void delete_oldest(const Journal *journal)
{
    g_autoptr(GDir) directory = g_dir_open(journal->directory, 0, NULL);
    g_autoptr(GRegex) pattern = g_regex_new(RECORDING_PATTERN, 0, 0, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (g_regex_match(pattern, name, 0, NULL))
            g_ptr_array_add(paths, g_build_filename(journal->directory, name, NULL));
    g_ptr_array_sort(paths, newest_first);
    int64_t total = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        struct stat info;
        if (lstat(paths->pdata[i], &info) != 0 || !S_ISREG(info.st_mode))
            continue;
        int64_t size = MAX(info.st_size, info.st_blocks * S_BLKSIZE);
        /* No room is made for one that could never fit. */
        total += size > journal->max_bytes ? 0 : size;
        if (MAX(size, total) > journal->max_bytes)
            unlink(paths->pdata[i]);
    }
}

/* Returns 0 or an errno. A recording may hold another user's command line, so it is private. */
static int write_recording(const char *path, const Report *report, Style style)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!file)
        return errno;
    recording_format.write(report, style, file);
    int code = fflush(file) != 0 || ferror(file) ? (errno ? errno : EIO) : 0;
    fclose(file);
    if (code != 0)
        unlink(path);
    return code;
}

char *journal_save(const Journal *journal, const Report *report, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S.%fZ");
    g_autofree char *name = g_strdup_printf("watch-%s-%d.shot", time, report->profile->pid);
    g_autofree char *path = g_build_filename(journal->directory, name, NULL);
    int code = write_recording(path, report, journal->style);
    delete_oldest(journal);
    if (code == 0 && access(path, F_OK) == 0)
        return g_steal_pointer(&path);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot keep %s: %s\n%s", path,
                code ? g_strerror(code) : "it is larger than the limit",
                code ? "Check the directory and its free space." : "Raise --save-limit.");
    return NULL;
}
