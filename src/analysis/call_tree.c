/* The call tree, from each thread's first function down. */
#include "analysis/essential.h"
#include "analysis/view_rows.h"

typedef struct {
    const Frame *frame; /* NULL for the root, and for the parent of stacks that end early */
    ViewRow row;
} Branch;

static const Function *function_at(const GNode *node)
{
    const Frame *frame = ((const Branch *)node->data)->frame;
    return frame ? frame->function : NULL;
}

static GNode *node_new(const Frame *frame)
{
    Branch *branch = g_new0(Branch, 1);
    branch->frame = frame;
    return g_node_new(branch);
}

/* A recursive call goes back to the branch of the outer one. */
static GNode *descend(GNode *parent, const Frame *frame)
{
    const Function *function = frame ? frame->function : NULL;
    for (GNode *node = parent; function && node->parent; node = node->parent)
        if (function_at(node) == function)
            return node;
    for (GNode *child = parent->children; child; child = child->next)
        if (function_at(child) == function)
            return child;
    return g_node_prepend(parent, node_new(frame));
}

static void add_tally(GNode *root, const Tally *tally)
{
    g_autoptr(GPtrArray) frames = essential_frames(tally->sample);
    GNode *leaf = tally->sample->stack_end == STACK_COMPLETE ? root : descend(root, NULL);
    for (unsigned i = frames->len; i > 0; i--)
        leaf = descend(leaf, frames->pdata[i - 1]);
    for (GNode *node = leaf; node; node = node->parent)
        row_count(&((Branch *)node->data)->row, tally, node == leaf);
}

static int by_rising_total(const void *left, const void *right)
{
    const Branch *a = (*(GNode *const *)left)->data, *b = (*(GNode *const *)right)->data;
    return (a->row.total.ns > b->row.total.ns) - (a->row.total.ns < b->row.total.ns);
}

/* Pushes them so that the largest comes off first. */
static void push_children(GPtrArray *pending, const GNode *parent, int64_t least_ns)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (GNode *child = parent->children; child; child = child->next) {
        Branch *branch = child->data;
        branch->row.depth = parent->parent ? ((const Branch *)parent->data)->row.depth + 1 : 0;
        if (branch->row.total.ns >= least_ns)
            g_ptr_array_add(children, child);
    }
    g_ptr_array_sort(children, by_rising_total);
    g_ptr_array_extend(pending, children, NULL, NULL);
}

static void add_row(View *view, const Branch *branch)
{
    ViewRow *row = g_memdup2(&branch->row, sizeof branch->row);
    row->label =
        g_strdup(branch->frame ? branch->frame->function->name : "(stacks that end early)");
    if (branch->frame) {
        Frame without_line = *branch->frame;
        without_line.line = 0;
        row->place = frame_place(&without_line);
    }
    g_ptr_array_add(view->rows, row);
}

static gboolean free_branch(GNode *node, void *data G_GNUC_UNUSED)
{
    g_free(node->data);
    return false;
}

View *view_tree(const Report *report)
{
    View *view =
        view_new("tree", "Function", g_strdup("Call tree, down to 1% and with recursion folded"));
    GNode *root = node_new(NULL);
    for (unsigned i = 0; i < report->tallies->len; i++)
        add_tally(root, &g_array_index(report->tallies, Tally, i));
    int64_t least_ns = least_row_ns(report);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    push_children(pending, root, least_ns);
    while (pending->len > 0) {
        const GNode *node = g_ptr_array_steal_index(pending, pending->len - 1);
        add_row(view, node->data);
        push_children(pending, node, least_ns);
    }
    g_node_traverse(root, G_POST_ORDER, G_TRAVERSE_ALL, -1, free_branch, NULL);
    g_node_destroy(root);
    return view;
}
