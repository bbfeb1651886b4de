#include "support/document.h"

Json *json_parse(const char *text)
{
    json_error_t error;
    Json *document = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    ck_assert_msg(document, "%s in:\n%.3000s", error.text, text);
    return document;
}

Json *sample(const Program *target, const char *options)
{
    g_autoptr(Program) run =
        program_run("stackshot -f json --show all -p %d %s", target->pid, options);
    return json_parse(program_output(run));
}

Json *sample_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(Program) run = program_run("stackshot run -f json --show all -o - %s", rest);
    return json_parse(program_output(run));
}

Json *json_find(const Json *value, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    for (char **key = keys; *key; key++)
        value = json_is_array(value) && g_ascii_isdigit(**key)
                    ? json_array_get(value, g_ascii_strtoull(*key, NULL, 10))
                    : json_object_get(value, *key);
    return (Json *)value;
}

/* Check writes to a file for each assertion that passes, which is too slow for these helpers. */
static void require(bool holds, const Json *value, const char *format, const char *name)
{
    if (holds)
        return;
    g_autofree char *problem = g_strdup_printf(format, name);
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY);
    ck_abort_msg("%s in: %.1500s", problem, text ? text : "NULL");
}

Json *json_at(const Json *value, const char *path)
{
    Json *member = json_find(value, path);
    require(member, value, "no member %s", path);
    return member;
}

const char *text_at(const Json *value, const char *path)
{
    const Json *member = json_at(value, path);
    require(json_is_string(member), value, "%s is not a string", path);
    return json_string_value(member);
}

const char *text_or_empty_at(const Json *value, const char *path)
{
    return json_is_null(json_at(value, path)) ? "" : text_at(value, path);
}

double real_at(const Json *value, const char *path)
{
    const Json *member = json_at(value, path);
    require(json_is_number(member), value, "%s is not a number", path);
    return json_number_value(member);
}

long number_at(const Json *value, const char *path)
{
    return (long)real_at(value, path);
}

bool flag_at(const Json *value, const char *path)
{
    const Json *member = json_at(value, path);
    require(json_is_boolean(member), value, "%s is not true or false", path);
    return json_is_true(member);
}

size_t length_at(const Json *value, const char *path)
{
    const Json *member = json_at(value, path);
    require(json_is_array(member), value, "%s is not an array", path);
    return json_array_size(member);
}

const Json *thread_named(const Json *snapshot, const char *name)
{
    FOR_EACH (thread, snapshot, "threads")
        if (g_str_equal(text_at(thread, "name"), name))
            return thread;
    ck_abort_msg("no thread is named %s", name);
    return NULL;
}

const Json *frame_with(const Json *thread, const char *part)
{
    FOR_EACH (frame, thread, "frames")
        if (strstr(text_or_empty_at(frame, "function"), part))
            return frame;
    return NULL;
}

char *chain_of(const Json *thread)
{
    GString *chain = g_string_new(NULL);
    FOR_EACH (frame, thread, "frames") {
        const char *name = text_or_empty_at(frame, "function");
        g_string_append_printf(chain, "%s%s", chain->len ? " < " : "", name[0] ? name : "?");
    }
    return g_string_free(chain, false);
}

const Json *summary_row(const Json *document, const char *function)
{
    FOR_EACH (row, document, "summary.functions")
        if (g_str_equal(text_at(row, "function"), function))
            return row;
    return NULL;
}

long cost_of(const Json *document, const char *function, const char *member)
{
    const Json *row = summary_row(document, function);
    require(row, json_at(document, "summary"), "no row for %s", function);
    return number_at(row, member);
}

const Json *first_own_finding(const Json *document)
{
    return json_at(document, g_str_equal(text_at(document, "findings.0.kind"), "starved")
                                 ? "findings.1"
                                 : "findings.0");
}

int marked_line(const char *file, const char *mark)
{
    g_autofree char *text = file_text(SOURCE_DIR "/tests/targets/%s", file);
    g_autofree char *comment = g_strdup_printf(" at:%s ", mark),
                    *at_end = g_strdup_printf(" at:%s\n", mark);
    char *found = strstr(text, comment) ? strstr(text, comment) : strstr(text, at_end);
    ck_assert_msg(found, "%s has no mark %s", file, mark);
    *found = '\0';
    return (int)count_occurrences(text, "\n") + 1;
}

void assert_whole_stack(const Json *thread, const char *chain)
{
    g_autofree char *actual = chain_of(thread);
    assert_contains(actual, chain);
    ck_assert_msg(flag_at(thread, "complete"), "%s: %s", actual,
                  text_or_empty_at(thread, "incomplete_reason"));
}

void assert_wait(const Json *snapshot, const ExpectedWait *expected)
{
    const Json *wait = json_at(thread_named(snapshot, expected->thread), "wait");
    g_autofree char *text = json_dumps(wait, JSON_ENCODE_ANY);
    ck_assert_msg(g_str_equal(text_at(wait, "kind"), expected->kind) &&
                      g_pattern_match_simple(expected->object, text_or_empty_at(wait, "object")) &&
                      length_at(wait, "holders") == (expected->holder != NULL),
                  "%s has %s", expected->thread, text);
    if (expected->holder)
        ck_assert_msg(number_at(wait, "holders.0.tid") ==
                          number_at(thread_named(snapshot, expected->holder), "tid"),
                      "%s has %s", expected->thread, text);
}
