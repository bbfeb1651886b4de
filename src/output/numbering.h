/*
 * A Numbering gives each distinct pointer an index, in order of first use, for a format's tables.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef GHashTable Numbering;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Numbering, g_hash_table_unref)

static inline Numbering *numbering_new(void)
{
    return g_hash_table_new(NULL, NULL);
}

/* Sets `number` to the value's index, which counts from 0. Returns whether the value is new. */
static inline bool numbering_add(Numbering *numbering, const void *value, unsigned *number)
{
    void *known;
    bool is_new = !g_hash_table_lookup_extended(numbering, value, NULL, &known);
    *number = is_new ? g_hash_table_size(numbering) : GPOINTER_TO_UINT(known);
    if (is_new)
        g_hash_table_insert(numbering, (void *)value, GUINT_TO_POINTER(*number));
    return is_new;
}
