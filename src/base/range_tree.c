#include "base/range_tree.h"

static int by_address(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return (left > right) - (left < right);
}

GTree *range_tree_new(GDestroyNotify free_element)
{
    return g_tree_new_full(by_address, NULL, NULL, free_element);
}

static Range *last_at_or_before(GTree *tree, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(tree, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(tree);
    return node ? g_tree_node_value(node) : NULL;
}

void *range_tree_find(GTree *tree, uint64_t address)
{
    Range *range = last_at_or_before(tree, address);
    return range && address < range->end ? range : NULL;
}

void *range_tree_replace(GTree *tree, void *element)
{
    const Range *range = element;
    for (const Range *old;
         (old = last_at_or_before(tree, range->end - 1)) && old->end > range->start;)
        g_tree_remove(tree, GSIZE_TO_POINTER(old->start));
    g_tree_insert(tree, GSIZE_TO_POINTER(range->start), element);
    return element;
}
