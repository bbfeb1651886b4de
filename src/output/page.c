#include "output/page.h"

#include <string.h>

#include "analysis/text.h"

enum {
    MAX_COMMAND_LENGTH = 48,
};

static const char *const ink_codes[] = {
    [INK_HEADING] = "1",  [INK_FAINT] = "2",  [INK_RUNNING] = "32",
    [INK_WAITING] = "33", [INK_PLACE] = "36", [INK_WARNING] = "31",
};

void page_print(Page *page, Ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = printable(raw);
    if (!text[0])
        return;
    fprintf(page->file, "%*s", (int)page->padding, "");
    if (page->style.colour && ink != INK_PLAIN)
        fprintf(page->file, "\033[%sm%s\033[0m", ink_codes[ink], text);
    else
        fputs(text, page->file);
    page->padding = 0;
    page->column += display_width(text);
}

void page_tab(Page *page, unsigned column)
{
    unsigned spaces = column > page->column ? column - page->column : page->column > 0;
    page->padding += spaces;
    page->column += spaces;
}

void page_end_line(Page *page)
{
    fputc('\n', page->file);
    page->column = page->padding = 0;
}

unsigned page_room(const Page *page)
{
    return page->style.width - MIN(page->column, page->style.width);
}

/* A command in backquotes is one word, so that it can be copied. */
static size_t word_length(const char *text)
{
    const char *closing = text[0] == '`' ? strchr(text + 1, '`') : NULL;
    size_t quoted = closing && closing - text < MAX_COMMAND_LENGTH ? (size_t)(closing - text) : 0;
    return quoted + strcspn(text + quoted, " ");
}

void page_words(Page *page, Ink ink, unsigned indent, const char *text)
{
    g_autofree char *safe = printable(text);
    for (const char *at = safe; *at; at += *at == ' ') {
        g_autofree char *word = g_strndup(at, word_length(at));
        if (at > safe && display_width(word) >= page_room(page))
            page_end_line(page);
        if (at > safe)
            page_tab(page, page->column ? 0 : indent);
        page_print(page, ink, "%s", word);
        at += strlen(word);
    }
}

void page_paragraph(Page *page, Ink ink, unsigned indent, const char *text)
{
    page_words(page, ink, indent, text);
    page_end_line(page);
}
