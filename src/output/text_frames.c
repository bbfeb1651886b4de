#include "output/text_frames.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/frame_filter.h"
#include "analysis/text.h"
#include "output/display_stack.h"

enum {
    GAP = 2,
    MIN_NAME_WIDTH = 20,
    MIN_NAME_ROOM = 30,
    MIN_PLACE_WIDTH = 16,
    MAX_PLACE_WIDTH = 26,
    ROOM_FOR_SOURCE = 28,
    MIN_SOURCE_WIDTH = 12,
    MAX_CYCLE_FRAMES = 8,
    MIN_REPEATS = 2,
    MIN_NAMELESS_FRAMES = 2,
    MAX_NAME_WIDTH = 60,
    INNER_ROWS = 10,
    OUTER_ROWS = 4,
    MIN_OMITTED_ROWS = 3,
};

typedef struct {
    const Frame *frame;
    /* If `repeats` is not 0, the `cycle` rows up to this one come that many more times. */
    unsigned cycle, repeats;
    unsigned nameless; /* how many frames of the same stripped module follow it */
} Row;

typedef struct {
    bool in_full;
    unsigned name_width, place_width;
} Columns;

static const char *marks_of(const Frame *frame, bool in_full)
{
    if (frame->location->is_approximate)
        return frame->inlined ? " (inlined?)" : frame->line ? " (line?)" : "";
    if (frame->inlined)
        return " (inlined)";
    if (in_full && frame->location->unwound_by == UNWOUND_BY_PROLOGUE)
        return " (by prologue)";
    return unwind_method_is_guess(frame->location->unwound_by) ? " (guessed)" : "";
}

static char *place_of(const Frame *frame, bool in_full)
{
    const Function *function = frame->function;
    bool is_header = frame->file && g_path_is_absolute(frame->file);
    if (frame->file && (in_full || is_header || !frame_is_runtime(frame)))
        return fit_source_place(frame->file, in_full || !frame_is_runtime(frame) ? frame->line : 0,
                                MAX_PLACE_WIDTH);
    if (!function->module)
        return g_strdup("(in no file)");
    if (in_full && !function->has_symbol)
        return g_strdup_printf("at +0x%" PRIx64, frame->location->module_address);
    return fit_text(function->has_symbol ? function_module_name(function) : "", MAX_PLACE_WIDTH);
}

static const char *source_of(const Frame *frame, bool in_full)
{
    return in_full || !frame_is_runtime(frame) ? frame->source : NULL;
}

static char *name_of(const Frame *frame, unsigned width, Columns columns)
{
    return fit_function_name(frame->function->name,
                             width - (unsigned)strlen(marks_of(frame, columns.in_full)));
}

static Columns measure_columns(const Page *page, const GArray *rows, bool in_full)
{
    Columns columns = {in_full, MIN_NAME_WIDTH, MIN_PLACE_WIDTH};
    bool has_source = false;
    for (unsigned i = 0; i < rows->len; i++) {
        const Frame *frame = g_array_index(rows, Row, i).frame;
        g_autofree char *place = place_of(frame, in_full);
        columns.place_width = MAX(columns.place_width, display_width(place));
        has_source |= source_of(frame, in_full) != NULL;
    }
    int room = (int)page->style.width - FRAME_INDENT - GAP - (int)columns.place_width -
               (has_source ? ROOM_FOR_SOURCE : 0);
    unsigned widest =
        (unsigned)CLAMP(room, MIN_NAME_ROOM, MAX_NAME_WIDTH + (int)page->style.width / 10);
    for (unsigned i = 0; i < rows->len; i++) {
        const Frame *frame = g_array_index(rows, Row, i).frame;
        g_autofree char *name = name_of(frame, widest, columns);
        columns.name_width =
            MAX(columns.name_width,
                display_width(name) + (unsigned)strlen(marks_of(frame, columns.in_full)));
    }
    return columns;
}

static void print_frame(Page *page, const Frame *frame, Columns columns)
{
    g_autofree char *name = name_of(frame, columns.name_width, columns);
    g_autofree char *place = place_of(frame, columns.in_full);
    bool is_runtime = frame_is_runtime(frame);
    page_tab(page, FRAME_INDENT);
    page_print(page, is_runtime ? INK_FAINT : INK_PLAIN, "%s", name);
    page_print(page, frame->inlined ? INK_FAINT : INK_WARNING, "%s",
               marks_of(frame, columns.in_full));
    page_tab(page, FRAME_INDENT + columns.name_width + GAP);
    page_print(page, frame->file && !is_runtime ? INK_PLACE : INK_FAINT, "%s", place);
    page_tab(page, FRAME_INDENT + columns.name_width + GAP + columns.place_width + GAP);
    const char *source = source_of(frame, columns.in_full);
    if (source && page_room(page) >= MIN_SOURCE_WIDTH) {
        g_autofree char *text = fit_text(source, page_room(page));
        page_print(page, INK_PLAIN, "%s", text);
    }
    page_end_line(page);
}

static void print_row(Page *page, const Row *row, Columns columns)
{
    print_frame(page, row->frame, columns);
    if (!row->repeats && !row->nameless)
        return;
    page_tab(page, FRAME_INDENT);
    if (row->nameless)
        page_print(page, INK_FAINT, "… %u more without names", row->nameless);
    else if (row->cycle == 1)
        page_print(page, INK_FAINT, "… that frame %u more times", row->repeats);
    else
        page_print(page, INK_FAINT, "… those %u frames %u more times", row->cycle, row->repeats);
    page_end_line(page);
}

/* Lines break only between arguments, since the spaces inside a value are part of it. */
static void print_arguments(Page *page, const GPtrArray *arguments)
{
    for (unsigned i = 0; i < arguments->len; i++) {
        const Argument *argument = arguments->pdata[i];
        g_autofree char *value = printable(argument->value);
        if (i > 0 && strlen(argument->name) + display_width(value) + 3 > page_room(page))
            page_end_line(page);
        page_tab(page, FRAME_INDENT + 2 * GAP);
        page_print(page, INK_FAINT, "%s=", argument->name);
        page_print(page, value[0] == '<' ? INK_FAINT : INK_PLAIN, "%s%s", value,
                   i + 1 < arguments->len ? "," : "");
    }
    page_end_line(page);
}

void print_frames_in_full(Page *page, const GPtrArray *frames, const GPtrArray *arguments)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(Row));
    for (unsigned i = 0; i < frames->len; i++)
        g_array_append_vals(rows, &(Row){.frame = frames->pdata[i]}, 1);
    Columns columns = measure_columns(page, rows, true);
    for (unsigned i = 0; i < frames->len; i++) {
        print_frame(page, frames->pdata[i], columns);
        if (arguments && arguments->pdata[i])
            print_arguments(page, arguments->pdata[i]);
    }
}

/*
 * The repeating run of frames that starts at `first` and folds away the most frames. If there is
 * none, the result has a `cycle` of 1 and no repeats.
 */
static Row find_cycle(const GPtrArray *frames, unsigned first)
{
    Row best = {.cycle = 1};
    for (unsigned cycle = 1; cycle <= MAX_CYCLE_FRAMES; cycle++) {
        unsigned end = first + cycle;
        while (end < frames->len &&
               frames_read_alike(frames->pdata[end], frames->pdata[end - cycle]))
            end++;
        unsigned repeats = (end - first) / cycle - 1;
        if (repeats >= MIN_REPEATS && repeats * cycle > best.repeats * best.cycle)
            best = (Row){.cycle = cycle, .repeats = repeats};
    }
    return best;
}

/* How many nameless frames of the same module follow a nameless `first`; 0 if too few to fold. */
static unsigned count_nameless(const GPtrArray *frames, unsigned first)
{
    const char *module = ((const Frame *)frames->pdata[first])->function->module;
    unsigned end = first;
    for (; end < frames->len; end++) {
        const Frame *frame = frames->pdata[end];
        if (frame->function->has_symbol || frame->function->module != module ||
            unwind_method_is_guess(frame->location->unwound_by))
            break;
    }
    return end > first + MIN_NAMELESS_FRAMES ? end - first - 1 : 0;
}

static GArray *fold_recursion(const GPtrArray *frames)
{
    GArray *rows = g_array_new(false, false, sizeof(Row));
    for (unsigned first = 0; first < frames->len;) {
        unsigned nameless = count_nameless(frames, first);
        Row last = nameless ? (Row){.cycle = 1, .nameless = nameless} : find_cycle(frames, first);
        for (unsigned i = 0; i + 1 < last.cycle; i++)
            g_array_append_vals(rows, &(Row){.frame = frames->pdata[first + i]}, 1);
        last.frame = frames->pdata[first + last.cycle - 1];
        g_array_append_val(rows, last);
        first += last.cycle * (last.repeats + 1) + nameless;
    }
    return rows;
}

/* Removes the middle rows, and returns how many frames they stood for. */
static unsigned omit_middle(GArray *rows)
{
    if (rows->len < INNER_ROWS + MIN_OMITTED_ROWS + OUTER_ROWS)
        return 0;
    unsigned end = rows->len - OUTER_ROWS, frames = 0;
    for (unsigned i = end; i < rows->len; i++) { /* a cycle must not lose its first rows */
        const Row *row = &g_array_index(rows, Row, i);
        if (row->repeats)
            end = MAX(MIN(end, i + 1 - row->cycle), (unsigned)INNER_ROWS);
    }
    for (unsigned i = INNER_ROWS; i < end; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        frames += 1 + row->cycle * row->repeats + row->nameless;
    }
    g_array_remove_range(rows, INNER_ROWS, end - INNER_ROWS);
    return frames;
}

void print_frames_briefly(Page *page, const GPtrArray *frames)
{
    g_autoptr(GArray) rows = fold_recursion(frames);
    unsigned omitted = omit_middle(rows);
    Columns columns = measure_columns(page, rows, false);
    for (unsigned i = 0; i < rows->len; i++) {
        if (omitted && i == INNER_ROWS) {
            page_tab(page, FRAME_INDENT);
            page_print(page, INK_FAINT, "… %u more frames (--all-threads shows them)", omitted);
            page_end_line(page);
        }
        print_row(page, &g_array_index(rows, Row, i), columns);
    }
}

void print_stack_end(Page *page, StackEnd end, bool has_frames)
{
    if (end == STACK_COMPLETE)
        return;
    g_autofree char *text = g_strdup_printf(
        "(%s: %s)", has_frames ? "the stack ends early" : "no stack", stack_end_reason(end));
    page_tab(page, FRAME_INDENT);
    page_paragraph(page, INK_WARNING, FRAME_INDENT + 1, text);
}
