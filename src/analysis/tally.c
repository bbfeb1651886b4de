#include "analysis/tally.h"

GArray *tally_threads(const Profile *profile, const GPtrArray *threads)
{
    GArray *tallies = g_array_new(false, true, sizeof(Tally));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL); /* counted from 1 */
    for (unsigned t = 0; t < threads->len; t++) {
        const Thread *thread = threads->pdata[t];
        for (unsigned s = 0; s < thread->spans->len; s++) {
            const Span *span = &g_array_index(thread->spans, Span, s);
            unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, span->sample));
            if (!position) {
                position = g_array_set_size(tallies, tallies->len + 1)->len;
                g_hash_table_insert(positions, (void *)span->sample, GUINT_TO_POINTER(position));
            }
            Tally *tally = &g_array_index(tallies, Tally, position - 1);
            tally->sample = span->sample;
            amount_add(&tally->amount, (Amount){span->count, profile_span_weight(profile, span)});
        }
    }
    return tallies;
}
