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

Json *json_at(const Json *value, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    for (char **key = keys; *key; key++)
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*key, NULL, 10))
                                     : json_object_get(value, *key);
    return (Json *)value;
}

const char *text_at(const Json *value, const char *path)
{
    const char *text = json_string_value(json_at(value, path));
    return text ? text : "";
}

long number_at(const Json *value, const char *path)
{
    return (long)json_number_value(json_at(value, path));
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
        if (strstr(text_at(frame, "function"), part))
            return frame;
    return NULL;
}

char *chain_of(const Json *thread)
{
    GString *chain = g_string_new(NULL);
    FOR_EACH (frame, thread, "frames") {
        const char *name = text_at(frame, "function");
        g_string_append_printf(chain, "%s%s", chain->len ? " < " : "", name[0] ? name : "?");
    }
    return g_string_free(chain, false);
}

long cost_of(const Json *document, const char *function, const char *member)
{
    FOR_EACH (row, document, "summary.functions")
        if (g_str_equal(text_at(row, "function"), function))
            return number_at(row, member);
    return 0;
}

int marked_line(const char *file, const char *mark)
{
    g_autofree char *text = file_text(SOURCE_DIR "/tests/targets/%s", file);
    g_autofree char *comment = g_strdup_printf(" at:%s ", mark);
    char *found = strstr(text, comment);
    ck_assert_msg(found, "%s has no mark %s", file, mark);
    *found = '\0';
    return (int)count_occurrences(text, "\n") + 1;
}

void assert_whole_stack(const Json *thread, const char *chain)
{
    g_autofree char *actual = chain_of(thread);
    assert_contains(actual, chain);
    ck_assert_msg(json_is_true(json_at(thread, "complete")), "%s: %s", actual,
                  text_at(thread, "incomplete_reason"));
}
