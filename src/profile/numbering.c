#include "profile/numbering.h"

Numbering numbering_new(bool lists_values)
{
    return (Numbering){g_hash_table_new(NULL, NULL), lists_values ? g_ptr_array_new() : NULL, 0};
}

void numbering_clear(Numbering *numbering)
{
    g_hash_table_unref(numbering->numbers);
    g_clear_pointer(&numbering->values, g_ptr_array_unref);
}

int numbering_find(const Numbering *numbering, const void *value)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(numbering->numbers, value)) - 1;
}

int numbering_add(Numbering *numbering, const void *value)
{
    if (numbering->values)
        g_ptr_array_add(numbering->values, (void *)value);
    g_hash_table_insert(numbering->numbers, (void *)value, GINT_TO_POINTER(numbering->count + 1));
    return numbering->count++;
}

void numbering_forget(Numbering *numbering, const void *value)
{
    g_hash_table_remove(numbering->numbers, value);
}
