/* The call tree, from each thread's first function down. */

#include "analysis/view_rows.h"

typedef struct Branch {
    const struct Branch *parent;
    const Function *function; /* NULL for the root, and for the parent of stacks that end early */
    const Frame *frame;
    struct Branch *first_child, *next_sibling;
    ViewRow row;
} Branch;

typedef struct {
    Branch root;
    GHashTable *branches; /* the set of all others, by parent and function */
    GPtrArray *path;      /* Branch: from the root to where the current stack has got */
    GHashTable *on_path;  /* the set of their functions */
} Tree;

static guint branch_hash(const void *key)
{
    const Branch *branch = key;
    return g_direct_hash(branch->parent) * 31 + g_direct_hash(branch->function);
}

static gboolean branch_equal(const void *left, const void *right)
{
    const Branch *a = left, *b = right;
    return a->parent == b->parent && a->function == b->function;
}

static Branch *path_end(Tree *tree)
{
    return tree->path->len ? tree->path->pdata[tree->path->len - 1] : &tree->root;
}

static Branch *ascend(Tree *tree)
{
    Branch *left = g_ptr_array_steal_index(tree->path, tree->path->len - 1);
    g_hash_table_remove(tree->on_path, left->function);
    return left;
}

/* Goes to the child for `frame`. A recursive call goes back to the branch of the outer call. */
static void descend(Tree *tree, const Frame *frame)
{
    Branch *parent = path_end(tree);
    Branch key = {parent, frame ? frame->function : NULL, frame, .row.depth = tree->path->len};
    if (!g_hash_table_add(tree->on_path, (void *)key.function)) {
        while (path_end(tree)->function != key.function)
            ascend(tree);
        return;
    }
    Branch *child = g_hash_table_lookup(tree->branches, &key);
    if (!child) {
        key.next_sibling = parent->first_child;
        child = parent->first_child = g_memdup2(&key, sizeof key);
        g_hash_table_add(tree->branches, child);
    }
    g_ptr_array_add(tree->path, child);
}

static void add_tally(const Report *report, Tree *tree, const Tally *tally)
{
    g_autoptr(GPtrArray) frames = report_frames(report, tally->sample);
    if (tally->sample->stack_end != STACK_COMPLETE)
        descend(tree, NULL);
    for (unsigned i = frames->len; i > 0; i--)
        descend(tree, frames->pdata[i - 1]);
    for (bool is_self = true; tree->path->len > 0; is_self = false)
        row_count(&ascend(tree)->row, tally, is_self);
}

static int by_rising_total(const void *left, const void *right)
{
    const Branch *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->row.total.weight > b->row.total.weight) -
           (a->row.total.weight < b->row.total.weight);
}

/* Pushes the children of at least `min_weight`, so that the largest is popped first. */
static void push_children(GPtrArray *pending, const Branch *parent, int64_t min_weight)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (Branch *child = parent->first_child; child; child = child->next_sibling)
        if (child->row.total.weight >= min_weight)
            g_ptr_array_add(children, child);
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

View *view_tree(const Report *report)
{
    View *view =
        view_new("tree", "Function", g_strdup("Call tree, down to 1% and with recursion folded"));
    g_autoptr(GHashTable) branches = g_hash_table_new_full(branch_hash, branch_equal, g_free, NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GHashTable) on_path = g_hash_table_new(NULL, NULL);
    Tree tree = {.branches = branches, .path = path, .on_path = on_path};
    for (unsigned i = 0; i < report->tallies->len; i++)
        add_tally(report, &tree, &g_array_index(report->tallies, Tally, i));
    int64_t min_weight = min_row_weight(report);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    push_children(pending, &tree.root, min_weight);
    while (pending->len > 0) {
        const Branch *branch = g_ptr_array_steal_index(pending, pending->len - 1);
        add_row(view, branch);
        push_children(pending, branch, min_weight);
    }
    return view;
}
