#include "output/text_snapshots.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/text.h"
#include "output/groups.h"
#include "output/text_frames.h"
#include "profile/folding.h"

/* These keep a snapshot of a large server to about half a screen. */
enum {
    MAX_GROUPS = 8,
    MAX_NEW_STACKS = 4,
    MAX_SIMILAR_GROUPS = 3,
    MIN_SHARED_FRAMES = 4,
    KEY_FRAME_WIDTH = 30,
    LETTERS = 26,
    MAX_CACHED_TEXTS = 1024,
};

typedef struct {
    Page *page;
    const Report *report;
    DisplayStacks *display_stacks;
    unsigned label_count;
    GHashTable *full_texts; /* printed text, by Stack, since threads and snapshots repeat stacks */
    GHashTable *held;       /* GPtrArray of WaitObject, by the holder's ID */
} Printer;

/* 1 is "[A]", and 27 "[AA]". */
static char *label_text(unsigned label)
{
    GString *text = g_string_new("]");
    for (; label > 0; label = (label - 1) / LETTERS)
        g_string_prepend_c(text, (char)('A' + (label - 1) % LETTERS));
    return g_string_free(g_string_prepend_c(text, '['), false);
}

static DisplayStack *display_stack_of(const Printer *printer, const Sample *sample)
{
    return display_stacks_get(printer->display_stacks, sample,
                              printer->report->options.with_kernel);
}

static void print_heading(const Printer *printer, unsigned index)
{
    const Snapshot *snapshot = profile_snapshot(printer->report->profile, index);
    page_end_line(printer->page);
    page_print(printer->page, INK_HEADING, "Snapshot %u", index + 1);
    page_print(printer->page, INK_PLAIN, ", at %.3f s", (double)snapshot->time_ns / NS_PER_SECOND);
    if (report_collection_at(printer->report, index))
        page_print(printer->page, INK_WAITING, ", during a garbage collection");
    g_autofree char *skew = duration_text(snapshot->skew_ns);
    if (snapshot->skew_ns)
        page_print(printer->page, INK_FAINT, " (threads read up to %s apart)", skew);
    if (snapshot->torn)
        page_print(printer->page, INK_WARNING, " (not proved to be one instant)");
    page_end_line(printer->page);
}

static void add_held_locks(GHashTable *held, const Wait *wait)
{
    for (unsigned i = 0; wait && wait_kind_is_lock(wait->kind) && i < wait->holder_count; i++) {
        void *tid = GINT_TO_POINTER(wait->holders[i].tid);
        if (!g_hash_table_contains(held, tid))
            g_hash_table_insert(held, tid, g_ptr_array_new());
        GPtrArray *locks = g_hash_table_lookup(held, tid);
        if (wait->object && locks->len <= MAX_LISTED_LOCKS &&
            !g_ptr_array_find(locks, wait->object, NULL))
            g_ptr_array_add(locks, (void *)wait->object);
    }
}

/* The active threads of a snapshot. Their `holds` last until the next call. */
static GArray *members_at(const Printer *printer, unsigned index)
{
    GArray *members = g_array_new(false, false, sizeof(Member));
    const GPtrArray *threads = printer->report->active;
    g_hash_table_remove_all(printer->held);
    for (unsigned i = 0; i < threads->len; i++) {
        const Thread *thread = threads->pdata[i];
        const Profile *profile = printer->report->profile;
        Member member = {thread, report_sample_at(printer->report, thread, index), NULL,
                         thread->tid == profile_crashing_tid(profile) ? profile->fatal_signal
                                                                      : NULL,
                         profile_asleep_ns(profile, thread, index)};
        if (!member.sample)
            continue;
        g_array_append_val(members, member);
        add_held_locks(printer->held, member.sample->wait);
    }
    for (unsigned i = 0; i < members->len; i++) {
        Member *member = &g_array_index(members, Member, i);
        member->holds = g_hash_table_lookup(printer->held, GINT_TO_POINTER(member->thread->tid));
    }
    return members;
}

static void print_thread_line(const Printer *printer, const Member *members, unsigned count,
                              bool is_mixed)
{
    page_tab(printer->page, 2);
    print_members(printer->page, members, count, printer->report->process_count > 1);
    page_print(printer->page, INK_PLAIN, is_mixed ? ", one of them: " : ": ");
    print_activity(printer->page, members, count);
}

static const char *full_text_of(const Printer *printer, const Stack *stack)
{
    char *text = g_hash_table_lookup(printer->full_texts, stack);
    if (text)
        return text;
    size_t size;
    Page page = {.file = open_memstream(&text, &size), .style = printer->page->style};
    g_autoptr(GPtrArray) frames = stack_frames(stack);
    print_frames_in_full(&page, frames, NULL);
    fclose(page.file);
    if (g_hash_table_size(printer->full_texts) == MAX_CACHED_TEXTS)
        g_hash_table_remove_all(printer->full_texts);
    g_hash_table_insert(printer->full_texts, (void *)stack, text);
    return text;
}

static void print_with_arguments(const Printer *printer, const Sample *sample)
{
    g_autoptr(GPtrArray) frames = stack_all_frames(sample->stack);
    g_autoptr(GPtrArray) arguments = sample_arguments(sample);
    fold_frames(frames, arguments);
    print_frames_in_full(printer->page, frames, arguments);
}

static void print_snapshot_in_full(const Printer *printer, unsigned index)
{
    print_heading(printer, index);
    g_autoptr(GArray) members = members_at(printer, index);
    for (unsigned i = 0; i < members->len; i++) {
        Member member = g_array_index(members, Member, i);
        print_thread_line(printer, &member, 1, false);
        page_end_line(printer->page);
        if (printer->report->options.with_kernel)
            fputs(full_text_of(printer, sample_kernel_stack(member.sample)), printer->page->file);
        if (member.sample->arguments)
            print_with_arguments(printer, member.sample);
        else
            fputs(full_text_of(printer, member.sample->stack), printer->page->file);
        print_stack_end(printer->page, member.sample->stack_end, member.sample->stack != NULL);
    }
}

/*
 * Whether to refer to an earlier stack for these outer frames. Not inside a recursion, which takes
 * fewer lines when it is folded.
 */
static bool is_worth_referring_to(const DisplayStack *part)
{
    return part->within && part->length >= MIN_SHARED_FRAMES &&
           part->frame->function != part->caller->frame->function &&
           part->caller->frame->function != part->caller->caller->frame->function;
}

/* Labels and prints a stack. Outer frames that an earlier stack shares become a reference to it. */
static void print_new_stack(Printer *printer, DisplayStack *display_stack)
{
    Page *page = printer->page;
    display_stack->label = ++printer->label_count;
    g_autofree char *label = label_text(display_stack->label);
    if (page_room(page) <= strlen(label))
        page_end_line(page);
    page_tab(page, page->style.width - (unsigned)strlen(label));
    page_print(page, INK_HEADING, "%s", label);
    page_end_line(page);

    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (DisplayStack *part = display_stack; part->frame; part = part->caller) {
        g_ptr_array_add(frames, (void *)part->frame);
        if (is_worth_referring_to(part)) {
            print_frames_briefly(page, frames);
            g_autofree char *earlier = label_text(part->within);
            page_tab(page, FRAME_INDENT);
            page_print(page, INK_FAINT, "… and its %u callers as in %s", part->length - 1, earlier);
            page_end_line(page);
            print_stack_end(page, display_stack->end, true);
            return;
        }
        part->within = part->within ? part->within : display_stack->label;
    }
    print_frames_briefly(page, frames);
    print_stack_end(page, display_stack->end, frames->len > 0);
}

static void print_repeat(Page *page, const DisplayStack *display_stack)
{
    g_autofree char *label = label_text(display_stack->label);
    page_print(page, INK_PLAIN, "%s", page_room(page) ? "," : "");
    if (page_room(page) < strlen(" as ") + strlen(label))
        page_end_line(page);
    page_tab(page, FRAME_INDENT);
    page_print(page, INK_PLAIN, "as ");
    page_print(page, INK_HEADING, "%s", label);
    const Frame *frame = display_stack_key_frame(display_stack);
    if (frame && page_room(page) > KEY_FRAME_WIDTH / 2) {
        g_autofree char *name = fit_function_name(frame->function->name, page_room(page) - 1);
        page_print(page, INK_FAINT, " %s", name);
    }
    page_end_line(page);
}

static void print_groups(Printer *printer, const GPtrArray *groups)
{
    unsigned printed = 0, new_stacks = 0, threads_left = 0, stacks_left = 0;
    for (unsigned i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        bool is_new = !group->display_stack->label;
        if (groups->len > MAX_GROUPS &&
            (printed == MAX_GROUPS || (is_new && new_stacks == MAX_NEW_STACKS))) {
            threads_left += group->members->len;
            stacks_left++;
            continue;
        }
        print_thread_line(printer, (const Member *)group->members->data, group->members->len,
                          group->is_mixed);
        if (is_new)
            print_new_stack(printer, group->display_stack);
        else
            print_repeat(printer->page, group->display_stack);
        printed++;
        new_stacks += is_new;
    }
    if (threads_left)
        print_remainder(printer->page, threads_left, stacks_left);
}

static void print_snapshot_grouped(Printer *printer, unsigned index)
{
    g_autoptr(GPtrArray) groups = groups_new();
    g_autoptr(GArray) members = members_at(printer, index);
    for (unsigned i = 0; i < members->len; i++) {
        Member member = g_array_index(members, Member, i);
        groups_add(groups, display_stack_of(printer, member.sample), member);
    }
    groups_merge(groups, MAX_SIMILAR_GROUPS);
    groups_sort(groups);
    print_heading(printer, index);
    print_groups(printer, groups);
    if (groups->len == 0) {
        page_print(printer->page, INK_FAINT, "  only idle threads");
        page_end_line(printer->page);
    }
}

static bool snapshots_read_alike(const Printer *printer, unsigned first, unsigned second)
{
    const GPtrArray *threads = printer->report->active;
    for (unsigned i = 0; i < threads->len; i++) {
        const Sample *a = report_sample_at(printer->report, threads->pdata[i], first);
        const Sample *b = report_sample_at(printer->report, threads->pdata[i], second);
        if (a != b && (!a || !b || !samples_act_alike(a, b) || a->command != b->command ||
                       display_stack_of(printer, a) != display_stack_of(printer, b)))
            return false;
    }
    return !profile_snapshot(printer->report->profile, second)->torn;
}

/* Prints one line for shown[first, end), which would print the same as the snapshot before them. */
static void print_unchanged(const Printer *printer, unsigned first, unsigned end)
{
    const unsigned *shown = (const unsigned *)printer->report->shown->data;
    GString *numbers = g_string_new(NULL);
    if (end - first > 2 && shown[end - 1] - shown[first] == end - 1 - first)
        g_string_printf(numbers, " %u to %u", shown[first] + 1, shown[end - 1] + 1);
    else
        for (unsigned i = first; i < end; i++)
            g_string_append_printf(numbers, "%s %u", i > first ? "," : "", shown[i] + 1);
    g_autofree char *list = g_string_free(numbers, false);
    g_autofree char *text = g_strdup_printf("Snapshot%s%s: the same", plural(end - first), list);
    page_end_line(printer->page);
    page_paragraph(printer->page, INK_HEADING, 2, text);
}

static bool has_arguments(const Report *report)
{
    for (unsigned i = 0; i < report->tallies->len; i++)
        if (g_array_index(report->tallies, Tally, i).sample->arguments)
            return true;
    return false;
}

void print_snapshots(Page *page, const Report *report)
{
    g_autoptr(DisplayStacks) display_stacks = display_stacks_new();
    g_autoptr(GHashTable) full_texts = g_hash_table_new_full(NULL, NULL, NULL, free);
    g_autoptr(GHashTable) held =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    Printer printer = {page, report, display_stacks, 0, full_texts, held};
    bool is_in_full = report->options.all_threads || has_arguments(report);
    const unsigned *shown = (const unsigned *)report->shown->data;
    for (unsigned i = 0, end; i < report->shown->len && !ferror(page->file); i = end) {
        end = i + 1;
        if (is_in_full) {
            print_snapshot_in_full(&printer, shown[i]);
            continue;
        }
        print_snapshot_grouped(&printer, shown[i]);
        while (end < report->shown->len && snapshots_read_alike(&printer, shown[i], shown[end]))
            end++;
        if (end > i + 1)
            print_unchanged(&printer, i + 1, end);
    }
}
