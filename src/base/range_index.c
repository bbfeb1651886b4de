#include "base/range_index.h"

/* Ranges rarely nest, so a search checks only this many ranges that start before the address. */
enum {
    MAX_ENCLOSING_RANGE_DISTANCE = 32,
};

static int compare_starts(const void *left, const void *right)
{
    const Range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void range_index_sort(GArray *index)
{
    g_array_sort(index, compare_starts);
}

static Range *range_at(const GArray *index, unsigned position)
{
    return (void *)(index->data + (size_t)position * g_array_get_element_size((GArray *)index));
}

unsigned range_index_after(const GArray *index, uint64_t address)
{
    unsigned low = 0, high = index->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (range_at(index, middle)->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *range_index_find(const GArray *index, uint64_t address)
{
    unsigned after = range_index_after(index, address);
    for (unsigned back = 1; back <= MIN(after, (unsigned)MAX_ENCLOSING_RANGE_DISTANCE); back++)
        if (address < range_at(index, after - back)->end)
            return range_at(index, after - back);
    return NULL;
}
