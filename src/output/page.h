/*
 * A Page writes lines of text in columns and colours. It escapes control characters in all the
 * text that it writes.
 */
#pragma once

#include "output/format.h"

/* The role of a piece of text, which decides its colour. */
typedef enum {
    INK_PLAIN,
    INK_HEADING,
    INK_FAINT,
    INK_RUNNING,
    INK_WAITING,
    INK_PLACE,
    INK_WARNING,
} Ink;

typedef struct {
    FILE *file;
    Style style;
    unsigned column;
    unsigned padding; /* spaces to write before the next text, so that no line ends in any */
} Page;

/* Appends formatted text to the current line, without wrapping it. */
void page_print(Page *page, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Moves on to `column`, or by one space if the line is past it. */
void page_tab(Page *page, unsigned column);
void page_end_line(Page *page);
/* The columns left on this line. */
unsigned page_room(const Page *page);
/* Writes `text`, breaking between words and indenting each further line. */
void page_words(Page *page, Ink ink, unsigned indent, const char *text);
/* The same, and ends the line. */
void page_paragraph(Page *page, Ink ink, unsigned indent, const char *text);
