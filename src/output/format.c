#include "output/format.h"

/* The first match wins, so formats whose extensions end in .json come before JSON itself. */
static const Format *const formats[] = {&text_format, &speedscope_format, &trace_format,
                                        &json_format, &folded_format,     &pprof_format,
                                        &html_format, &recording_format};

const Format *format_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_equal(formats[i]->name, name))
            return formats[i];
    return NULL;
}

const Format *format_for_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (const char *const *extension = formats[i]->extensions; *extension; extension++)
            if (g_str_has_suffix(lower, *extension))
                return formats[i];
    return NULL;
}

char *format_list_names(bool for_difference)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (!for_difference || formats[i]->write_difference)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", formats[i]->name);
    return g_string_free(list, false);
}
