#include "output/html_tables.h"

#include "analysis/descriptions.h"
#include "analysis/frame_filter.h"
#include "analysis/libraries.h"
#include "analysis/text.h"
#include "output/display_stack.h"
#include "output/numbering.h"

enum {
    MAX_SHORT_NAME_WIDTH = 56,
    MAX_PLACE_WIDTH = 40,
};

typedef struct {
    Numbering *numbers;
    json_t *list;
} Table;

struct PageTables {
    DisplayStacks *display_stacks;
    Table functions, frames, nodes, samples, programs;
};

static Table table_new(void)
{
    return (Table){numbering_new(), json_array()};
}

static json_t *table_finish(Table table)
{
    g_hash_table_unref(table.numbers);
    return table.list;
}

PageTables *page_tables_new(void)
{
    PageTables *tables = g_new(PageTables, 1);
    *tables = (PageTables){display_stacks_new(), table_new(), table_new(),
                           table_new(),          table_new(), table_new()};
    return tables;
}

json_t *page_tables_finish(PageTables *tables)
{
    display_stacks_free(tables->display_stacks);
    g_autofree PageTables *own = tables;
    return json_pack("{s:o, s:o, s:o, s:o, s:o}",               //
                     "functions", table_finish(own->functions), //
                     "frames", table_finish(own->frames),       //
                     "nodes", table_finish(own->nodes),         //
                     "samples", table_finish(own->samples),     //
                     "programs", table_finish(own->programs));
}

static const char *kind_of(const Frame *frame)
{
    return frame_is_in_kernel(frame) ? "kernel" : frame->runtime ? "managed" : "native";
}

unsigned page_function_number(PageTables *tables, const Frame *frame)
{
    const Function *function = frame->function;
    unsigned number;
    if (!numbering_add(tables->functions.numbers, function, &number))
        return number;
    g_autofree char *name = printable(function->name);
    g_autofree char *short_name = fit_function_name(function->name, MAX_SHORT_NAME_WIDTH);
    json_array_append_new(tables->functions.list,
                          json_pack("{s:s, s:s, s:s, s:s?, s:b}", "kind", kind_of(frame), "name",
                                    name, "short", short_name, "module",
                                    function_module_name(function), "runtime",
                                    frame_is_runtime(frame) || frame_is_standard_library(frame)));
    return number;
}

static unsigned frame_number(PageTables *tables, const Frame *frame)
{
    unsigned number;
    if (!numbering_add(tables->frames.numbers, frame, &number))
        return number;
    bool has_line = frame->file && !frame_is_runtime(frame);
    g_autofree char *place =
        has_line ? fit_source_place(frame->file, frame->line, MAX_PLACE_WIDTH) : NULL;
    g_autofree char *path = has_line ? fit_source_place(frame->file, frame->line, G_MAXINT) : NULL;
    g_autofree char *source = has_line && frame->source ? printable(frame->source) : NULL;
    const char *mark = frame->location->is_approximate ? (frame->inlined ? "inlined?" : "line?")
                       : frame->inlined                ? "inlined"
                       : unwind_method_is_guess(frame->location->unwound_by) ? "guessed"
                                                                             : NULL;
    json_array_append_new(
        tables->frames.list,
        json_pack("{s:i, s:s*, s:s*, s:i, s:s*, s:s*}", "fn", page_function_number(tables, frame),
                  "path", g_strcmp0(path, place) != 0 ? path : NULL, "place", place, "line",
                  has_line ? (int)frame->line : 0, "source", source, "mark", mark));
    return number;
}

/*
 * Returns the stack's node number, or -1 for an empty stack. A node is a pair of numbers: its frame
 * and its caller's node. Callers are numbered first.
 */
static int node_number(PageTables *tables, const DisplayStack *display_stack)
{
    g_autoptr(GPtrArray) unnumbered = g_ptr_array_new();
    for (; display_stack->frame && !g_hash_table_contains(tables->nodes.numbers, display_stack);
         display_stack = display_stack->caller)
        g_ptr_array_add(unnumbered, (void *)display_stack);
    int caller = display_stack->frame
                     ? GPOINTER_TO_INT(g_hash_table_lookup(tables->nodes.numbers, display_stack))
                     : -1;
    for (unsigned i = unnumbered->len, number; i > 0; i--, caller = (int)number) {
        display_stack = unnumbered->pdata[i - 1];
        numbering_add(tables->nodes.numbers, display_stack, &number);
        json_array_append_new(tables->nodes.list,
                              json_integer(frame_number(tables, display_stack->frame)));
        json_array_append_new(tables->nodes.list, json_integer(caller));
    }
    return caller;
}

static const char *class_of(const Sample *sample)
{
    if (sample->collection || (sample->wait && sample->wait->kind == WAIT_COLLECTOR))
        return "collection";
    if (sample->state == THREAD_RUNNING)
        return sample->is_queued ? "queued" : "running";
    if (sample->wait && wait_kind_is_lock(sample->wait->kind))
        return "lock";
    if (sample->wait && sample->wait->kind == WAIT_SLEEP)
        return "sleep";
    return sample_awaits_work(sample) ? "idle" : "blocked";
}

/* NULL if there are none. A holder that may be any thread of a process goes by its main thread. */
static json_t *holders_json(const Wait *wait)
{
    json_t *list = wait && wait->holder_count ? json_array() : NULL;
    for (unsigned i = 0; list && i < wait->holder_count; i++) {
        const Holder *holder = &wait->holders[i];
        pid_t id = holder->tid ? holder->tid : holder->pid;
        g_autofree char *program = printable(holder->program ? holder->program : "");
        json_array_append_new(
            list, json_pack("{s:i, s:o}", "id", id, "name", json_sprintf("%d %s", id, program)));
    }
    return list;
}

static unsigned program_number(PageTables *tables, const char *program)
{
    unsigned number;
    if (numbering_add(tables->programs.numbers, program, &number)) {
        g_autofree char *name = printable(program ? program : "?");
        json_array_append_new(tables->programs.list, json_string(name));
    }
    return number;
}

unsigned page_sample_number(PageTables *tables, const Sample *sample, pid_t pid)
{
    unsigned number;
    if (!numbering_add(tables->samples.numbers, sample, &number))
        return number;
    g_autofree char *situation = describe_activity_and_holders(sample, pid);
    int node = node_number(tables, display_stacks_get(tables->display_stacks, sample, false));
    int kernel_node = node_number(tables, display_stacks_get(tables->display_stacks, sample, true));
    json_array_append_new(
        tables->samples.list,
        json_pack("{s:b, s:i, s:i, s:o*, s:s, s:b, s:s, s:o*, s:s*}", "queued", sample->is_queued,
                  "program", program_number(tables, sample->program), "userNode", node,
                  "kernelNode", kernel_node == node ? NULL : json_integer(kernel_node), "state",
                  class_of(sample), "runs", sample->state == THREAD_RUNNING, "activity", situation,
                  "holders", holders_json(sample->wait), "cut",
                  stack_end_reason(sample->stack_end)));
    return number;
}
