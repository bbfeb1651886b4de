#include "output/top.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>

#include "analysis/text.h"
#include "findings/stalls.h"
#include "output/top_screen.h"

enum {
    CONTROL_C = 3,
    ESCAPE = 27,
    ESCAPE_DELAY_MS = 25,
    FIXED_LINES = 4, /* two headings, a gap and the keys */
    PAIR_RUNNING = 1,
    PAIR_BLOCKED,
};

struct Top {
    SCREEN *screen;
    const Report *report;
    GArray *threads; /* TopThread */
    pid_t selected;
    TopOrder order;
    bool is_paused, shows_stack, shows_findings;
    GPtrArray *header; /* char: the lines above the lists */
    unsigned scroll_offset;
    char *message;
    char *stalls; /* a line on the stalls so far; NULL if there are none */
};

Top *top_new(void)
{
    if (!setlocale(LC_CTYPE, "") || !g_str_equal(nl_langinfo(CODESET), "UTF-8"))
        setlocale(LC_CTYPE, "C.UTF-8");
    /* Keeps ncurses from installing its SIGTSTP handler, which could run on any thread. */
    (void)signal(SIGTSTP, SIG_IGN);
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return NULL;
    raw();
    noecho();
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    const char *no_colour = getenv("NO_COLOR");
    if (!(no_colour && no_colour[0]) && start_color() == OK && use_default_colors() == OK) {
        init_pair(PAIR_RUNNING, COLOR_GREEN, -1);
        init_pair(PAIR_BLOCKED, COLOR_YELLOW, -1);
    }
    Top *top = g_new(Top, 1);
    *top = (Top){.screen = screen,
                 .threads = g_array_new(false, false, sizeof(TopThread)),
                 .header = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(top->header, g_strdup("Sampling"));
    return top;
}

void top_free(Top *top)
{
    endwin();
    delscreen(top->screen);
    g_array_unref(top->threads);
    g_ptr_array_unref(top->header);
    g_free(top->message);
    g_free(top->stalls);
    g_free(top);
}

bool top_is_paused(const Top *top)
{
    return top->is_paused;
}

static unsigned screen_width(void)
{
    return (unsigned)MAX(COLS, 1);
}

static void draw_line(int row, attr_t attributes, const char *text)
{
    g_autofree char *fitted = fit_text(text, screen_width());
    attrset(attributes);
    if (attributes & A_REVERSE)
        mvhline(row, 0, ' ' | attributes, COLS);
    mvaddstr(row, 0, fitted);
}

static unsigned selected_index(const Top *top)
{
    for (unsigned i = 0; i < top->threads->len; i++)
        if (g_array_index(top->threads, TopThread, i).thread->tid == top->selected)
            return i;
    return 0;
}

static attr_t attributes_of(const Sample *sample)
{
    return sample_is_on_cpu(sample)     ? COLOR_PAIR(PAIR_RUNNING)
           : sample_awaits_work(sample) ? A_NORMAL
                                        : COLOR_PAIR(PAIR_BLOCKED);
}

static void draw_lists(const Top *top)
{
    unsigned room = (unsigned)MAX(LINES - FIXED_LINES - (int)top->header->len, 2),
             selected = selected_index(top);
    unsigned shown = MIN(top->threads->len, (room + 1) / 2),
             first = selected < shown ? 0 : selected + 1 - shown;
    int row = (int)top->header->len;
    draw_line(row++, A_REVERSE, top_thread_heading);
    for (unsigned i = first; i < MIN(first + shown, top->threads->len); i++) {
        const TopThread *entry = &g_array_index(top->threads, TopThread, i);
        g_autofree char *line = top_thread_line(top->report, entry, screen_width());
        draw_line(row++, attributes_of(entry->sample) | (i == selected ? A_BOLD : 0), line);
        if (i == selected)
            mvaddch(row - 1, 0, '>');
    }
    g_autofree char *more = g_strdup_printf("        and %u more", top->threads->len - shown);
    draw_line(row++, A_DIM, shown < top->threads->len ? more : "");
    draw_line(row++, A_REVERSE, top_function_heading);
    g_autoptr(GPtrArray) lines =
        top_function_lines(top->report, top->order, room - shown, screen_width());
    for (unsigned i = 0; i < lines->len; i++)
        draw_line(row++, A_NORMAL, lines->pdata[i]);
}

static void draw_scrolled(Top *top, const GPtrArray *lines, attr_t of_first)
{
    top->scroll_offset = MIN(top->scroll_offset, MAX(lines->len, 1U) - 1);
    for (unsigned i = top->scroll_offset, row = top->header->len + 1;
         i < lines->len && (int)row < LINES - 1; i++)
        draw_line((int)row++, i == 0 ? of_first : A_NORMAL, lines->pdata[i]);
}

static void draw_stack(Top *top)
{
    const TopThread *entry = &g_array_index(top->threads, TopThread, selected_index(top));
    g_autoptr(GPtrArray) lines = top_stack_lines(top->report, entry, screen_width() - 1);
    draw_scrolled(top, lines, attributes_of(entry->sample));
}

static void draw_findings(Top *top)
{
    g_autoptr(GPtrArray) lines = top_finding_lines(top->report, screen_width() - 1);
    draw_scrolled(top, lines, A_NORMAL);
}

static void draw_header(const Top *top)
{
    g_autofree char *verdict =
        g_strconcat(top->is_paused ? "PAUSED  " : "", top->header->pdata[0], NULL);
    draw_line(0, A_BOLD, verdict);
    for (unsigned row = 1; row < top->header->len; row++)
        draw_line((int)row, A_NORMAL, top->header->pdata[row]);
}

static void draw(Top *top)
{
    static const char *const orders[] = {"total", "self", "name"};
    erase();
    draw_header(top);
    if (top->shows_findings && top->report)
        draw_findings(top);
    else if (top->shows_stack && top->threads->len > 0)
        draw_stack(top);
    else if (top->report)
        draw_lists(top);
    g_autofree char *keys = g_strdup_printf(
        "q quit  Enter %s  f findings  s sort (%s)  p pause  r reset  w save",
        top->shows_stack || top->shows_findings ? "back" : "stack", orders[top->order]);
    if (top->stalls && !top->shows_stack && !top->shows_findings) {
        move(LINES - 2, 0);
        clrtoeol();
        draw_line(LINES - 2, A_BOLD | COLOR_PAIR(PAIR_BLOCKED), top->stalls);
    }
    move(LINES - 1, 0);
    clrtoeol();
    draw_line(LINES - 1, A_REVERSE, top->message ? top->message : keys);
    refresh();
}

static char *describe_stalls(const Report *report)
{
    g_autoptr(GArray) stalls = report_stalls(report);
    if (stalls->len == 0)
        return NULL;
    const Stall *last = &g_array_index(stalls, Stall, stalls->len - 1);
    g_autofree char *time = stall_time_text(report->profile, last->start_ns);
    g_autofree char *length = duration_text(last->duration_ns),
                    *cause = stall_cause(report, last).text;
    return g_strdup_printf("Stall %u at %s: thread %d, %s. %s", stalls->len, time,
                           last->thread->tid, length, cause);
}

static void list_and_draw(Top *top)
{
    g_array_unref(top->threads);
    top->threads = top_list_threads(top->report, top->order);
    draw(top);
}

void top_show(Top *top, const Report *report)
{
    top->report = report;
    g_free(top->stalls);
    top->stalls = describe_stalls(report);
    g_ptr_array_unref(top->header);
    top->header = top_header_lines(report);
    list_and_draw(top);
}

void top_set_message(Top *top, const char *message)
{
    g_free(top->message);
    top->message = g_strdup(message);
    draw(top);
}

static void move_selection(Top *top, int step)
{
    if (top->shows_stack || top->shows_findings)
        top->scroll_offset = (unsigned)MAX((int)top->scroll_offset + step, 0);
    else if (top->threads->len > 0)
        top->selected =
            g_array_index(top->threads, TopThread,
                          CLAMP((int)selected_index(top) + step, 0, (int)top->threads->len - 1))
                .thread->tid;
}

static void toggle_stack(Top *top)
{
    move_selection(top, 0); /* pins the selection to this thread, since the order may change */
    top->shows_stack = !top->shows_stack;
    top->scroll_offset = 0;
}

static void toggle_findings(Top *top)
{
    top->shows_findings = !top->shows_findings;
    top->scroll_offset = 0;
}

static TopRequest handle_key(Top *top, int key)
{
    bool is_enter = key == '\n' || key == '\r' || key == KEY_ENTER;
    if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
        move_selection(top, key == KEY_DOWN || key == 'j' ? 1 : -1);
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        move_selection(top, (key == KEY_NPAGE ? LINES : -LINES) / 2);
    else if (key == 'f' || (top->shows_findings && (is_enter || key == ESCAPE)))
        toggle_findings(top);
    else if (is_enter || (key == ESCAPE && top->shows_stack))
        toggle_stack(top);
    else if (key == 's')
        top->order = (top->order + 1) % SORT_COUNT;
    else if (key == 'p' || key == ' ')
        top->is_paused = !top->is_paused;
    else if (key == 'r')
        top->is_paused = false;
    return key == 'q' || key == CONTROL_C ? TOP_QUIT
           : key == 'r'                   ? TOP_RESET
           : key == 'w'                   ? TOP_SAVE
                                          : TOP_NOTHING;
}

TopRequest top_read_keys(Top *top, int timeout_ms)
{
    TopRequest request = TOP_NOTHING;
    timeout(timeout_ms);
    for (int key; request == TOP_NOTHING && (key = getch()) != ERR; timeout(0)) {
        request = handle_key(top, key);
        if (key != KEY_RESIZE)
            g_clear_pointer(&top->message, g_free);
        if (top->report)
            list_and_draw(top);
    }
    return request;
}
