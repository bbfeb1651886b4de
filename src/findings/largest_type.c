/* The finding "Largest": the type that takes up the most of a heap. */
#include "analysis/text.h"
#include "findings/context.h"

void find_largest_type(FindingContext *context)
{
    g_autoptr(SpanSet) largest = span_set_largest(context->unexplained, key_by_function, context);
    const Frame *type = context_most_common_site(context, largest).frame;
    if (!type)
        return;
    GString *text = g_string_new(NULL);
    append_and_free(text, fit_function_name(type->function->name, MAX_TYPE_WIDTH));
    g_string_append(text, ", with ");
    append_amount(text, largest->amount, false, "object");
    g_string_append(
        text, ". To find a leak, save a heap snapshot with -o now and another later, and give "
              "both to `stackshot diff`.");
    Finding *finding = context_add(context, "heap", "Largest", largest, text);
    finding->share.low = finding->share.high = finding->share.value;
}
