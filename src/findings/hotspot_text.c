#include "findings/hotspot_text.h"

#include <math.h>
#include <string.h>

#include "analysis/descriptions.h"
#include "analysis/interpreters.h"
#include "analysis/kernel_frames.h"

#define MAJORITY 0.5
#define NEARLY_ALL 0.8
#define MAX_SHARE_FOR_SPEEDUP 0.9 /* beyond it the bound is too large to mean anything */
#define MAX_AWAITING_SHARE 0.02

enum {
    MIN_SPREAD_FUNCTIONS = 3,
};

/* What the sentences of one finding share. */
typedef struct {
    FindingContext *context;
    const Hotspot *hotspot;
    GString *text;
    Site site; /* the place that the text names first */
    bool is_spread;
} Writer;

/* As _PyObject_MakeTpCall or vm_call_cfunc, which every call goes through. */
static bool is_call_glue(const Frame *frame)
{
    const char *name = frame->function->name;
    return (strstr(name, "call") || strstr(name, "Call")) &&
           function_is_in_interpreter(frame->function);
}

/* Whether managed code's callee is only its interpreter or virtual machine at work. */
static bool calls_own_interpreter(const Sample *sample, Site site)
{
    if (!site.via || g_strcmp0(site.frame->function->module, JIT_CODE) != 0)
        return false;
    g_autoptr(GPtrArray) frames = stack_frames(sample->stack);
    for (unsigned i = 0; i < frames->len; i++) {
        const Function *function = ((const Frame *)frames->pdata[i])->function;
        if (g_str_equal(function->name, site.via))
            return function_is_in_interpreter(function);
    }
    return false;
}

GArray *hotspot_sites(const FindingContext *context, const Sample *sample)
{
    g_autoptr(GArray) all = user_sites(context->attribution, sample);
    GArray *sites = g_array_new(false, false, sizeof(Site));
    for (unsigned i = 0; i < all->len; i++) {
        Site site = g_array_index(all, Site, i);
        if (!is_call_glue(site.frame) || i + 1 == all->len)
            g_array_append_val(sites, site);
        if (frame_interpreted_language(site.frame))
            break;
    }
    return sites;
}

/* As comparing the frames' line_key or function_key, without making them. */
static bool is_in_hotspot(const Hotspot *hotspot, const Frame *frame)
{
    const Frame *own = hotspot->frame;
    if (hotspot->is_line)
        return frame->function == own->function && frame->file == own->file &&
               frame->line == own->line && !frame->location->is_approximate;
    return frame->function == own->function ||
           (!own->function->has_symbol && !frame->function->has_symbol &&
            frame->function->module == own->function->module);
}

/* The hot spot's outermost site in the sample if `offset` is 0, or that site's caller if 1. */
static Site site_near(const FindingContext *context, const Hotspot *hotspot, const Sample *sample,
                      unsigned offset)
{
    g_autoptr(GArray) sites = hotspot_sites(context, sample);
    for (unsigned i = sites->len; i > 0; i--)
        if (is_in_hotspot(hotspot, g_array_index(sites, Site, i - 1).frame))
            return i - 1 + offset < sites->len ? g_array_index(sites, Site, i - 1 + offset)
                                               : (Site){0};
    return (Site){0};
}

Site hotspot_site_in(const FindingContext *context, const Hotspot *hotspot, const Sample *sample)
{
    return site_near(context, hotspot, sample, 0);
}

static Site writer_site(const Writer *writer, const Sample *sample, unsigned offset)
{
    return site_near(writer->context, writer->hotspot, sample, offset);
}

static char *key_by_own_line(const Sample *sample, void *writer)
{
    return line_key(writer_site(writer, sample, 0).frame);
}

static char *key_by_callee(const Sample *sample, void *writer)
{
    Site site = writer_site(writer, sample, 0);
    return calls_own_interpreter(sample, site) ? NULL : g_strdup(site.via);
}

static char *key_by_caller(const Sample *sample, void *writer)
{
    const Frame *caller = writer_site(writer, sample, 1).frame;
    return caller ? line_key(caller) : NULL;
}

/* The site of the largest part by `key_of`, if that part has `min_share`; else an empty Site. */
static Site most_common_site(Writer *writer, KeyFunction key_of, double min_share)
{
    const SpanSet *spans = writer->hotspot->spans;
    g_autoptr(SpanSet) part = span_set_largest(spans, key_of, writer);
    if (part->items->len == 0 || amount_share(part->amount, spans->amount) < min_share)
        return (Site){0};
    return writer_site(writer, span_set_at(part, 0)->span.sample, key_of == key_by_caller);
}

/* Omits the name "main" before a file and line, since everything runs under main. */
static void append_site(GString *text, Site site)
{
    g_autofree char *description = describe_site(site);
    g_string_append(text, description + (g_str_has_prefix(description, "main, ") && site.frame->file
                                             ? strlen("main, ")
                                             : 0));
}

static char *key_by_leaf(const Sample *sample, void *context)
{
    return g_strdup(
        blamed_site(((FindingContext *)context)->attribution, sample).frame->function->name);
}

static void append_busiest_offset(FindingContext *context, GString *text, const SpanSet *spans)
{
    g_autoptr(SpanSet) leaf = span_set_largest(spans, key_by_leaf, context);
    g_autofree char *name = key_by_leaf(span_set_at(leaf, 0)->span.sample, context);
    g_string_append_printf(text, ", %.0f%% of that in the function at %s",
                           100 * amount_share(leaf->amount, spans->amount), name);
}

static void append_place(Writer *writer)
{
    const Hotspot *hotspot = writer->hotspot;
    GString *text = writer->text;
    Site caller = most_common_site(writer, key_by_caller, NEARLY_ALL);
    Site site = most_common_site(writer, key_by_own_line, 0);
    g_assert(site.frame); /* every sample of its spans includes the hot spot */
    if (hotspot->parts->len == 0)
        site.via = most_common_site(writer, key_by_callee, MAJORITY).via;
    else
        site.via = NULL;
    g_autoptr(GPtrArray) leaves = span_set_split(hotspot->spans, key_by_function, writer->context);
    writer->is_spread = hotspot->is_mostly_callees && hotspot->parts->len == 0 &&
                        leaves->len >= MIN_SPREAD_FUNCTIONS;
    if (!hotspot->is_line && site.frame->line) {
        if (writer->is_spread && caller.frame)
            site = (Site){g_steal_pointer(&caller.frame), site.frame->function->name};
        else
            g_string_append(text, "the lines around ");
    }
    append_site(text, site);
    /* Folded stacks do not say where their unnamed code is. */
    bool is_placed = !site.frame->function->has_symbol && !site.via &&
                     writer->context->profile->origin != ORIGIN_FOLDED;
    if (is_placed && site.frame->function->module)
        append_busiest_offset(writer->context, text, hotspot->spans);
    else if (is_placed)
        g_string_append(text, " that is in no file, as from a JIT compiler");
    if (writer->is_spread)
        g_string_append_printf(text, ", spread over %u functions", leaves->len);
    if (caller.frame && !frame_is_main(caller.frame) && !frame_interpreted_language(caller.frame) &&
        !writer->is_spread) {
        g_string_append(text, ", under ");
        append_site(text, (Site){.frame = caller.frame});
    }
    writer->site = site;
}

static char *key_if_in_kernel(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample_is_in_kernel(sample) ? g_strdup("") : NULL;
}

static void append_system_time(GString *text, const SpanSet *spans)
{
    g_autoptr(SpanSet) in_kernel = span_set_largest(spans, key_if_in_kernel, NULL);
    if (amount_share(in_kernel->amount, spans->amount) <= MAJORITY)
        return;
    g_string_append(text, ", mostly in the kernel");
    const char *function = span_set_kernel_function(in_kernel);
    if (function)
        g_string_append_printf(text, ", in %s", function);
}

static char *key_if_outside(const Sample *sample, void *writer)
{
    return writer_site(writer, sample, 0).frame ? NULL : g_strdup("");
}

/* As " Of that, 70% is in hash, map.c:3." */
static void append_parts(Writer *writer)
{
    const Hotspot *hotspot = writer->hotspot;
    for (unsigned i = 0; i < hotspot->parts->len; i++) {
        Writer inner = {.context = writer->context, .hotspot = hotspot->parts->pdata[i]};
        g_autoptr(SpanSet) outside = span_set_largest(hotspot->spans, key_if_outside, &inner);
        double percent = MIN(100 * (1 - amount_share(outside->amount, hotspot->spans->amount)), 99);
        g_string_append_printf(writer->text, i ? "; %.0f%% in " : " Of that, %.0f%% is in ",
                               percent);
        Site site = most_common_site(&inner, key_by_own_line, 0);
        site.via = most_common_site(&inner, key_by_callee, MAJORITY).via;
        g_string_append(writer->text,
                        !inner.hotspot->is_line && site.frame->line ? "the lines around " : "");
        append_site(writer->text, site);
    }
    g_string_append(writer->text, hotspot->parts->len ? "." : "");
}

static char *key_if_awaiting_others(const Sample *sample, void *data G_GNUC_UNUSED)
{
    const Wait *wait = sample->wait;
    bool awaits = sample->is_queued || sample_awaits_work(sample) ||
                  (wait && (wait_kind_is_lock(wait->kind) || wait->kind == WAIT_BARRIER));
    return awaits ? g_strdup("") : NULL;
}

/*
 * Appends an upper bound on the speedup (Amdahl's law), but only where it follows from the interval
 * that was just given: for one thread that waits neither for another nor for a CPU.
 */
static void append_speedup(const Writer *writer)
{
    const FindingContext *context = writer->context;
    double high = context_share(context, writer->hotspot->spans).high;
    if (context->report->busy->len != 1 || filter_is_set(&context->report->options.filter) ||
        high > MAX_SHARE_FOR_SPEEDUP || context->profile->unit == UNIT_WEIGHT)
        return;
    g_autoptr(SpanSet) all = report_spans(context->report, context->report->busy);
    if (share_with_key(all, key_if_awaiting_others) <= MAX_AWAITING_SHARE)
        g_string_append_printf(
            writer->text, " If it cost nothing, the program would be at most %.1f times as fast.",
            ceil(10 / (1 - high)) / 10);
}

static char *key_if_opaque(const Sample *sample, void *data G_GNUC_UNUSED)
{
    const Frame *loop = sample_opaque_loop(sample);
    return loop ? g_strdup(frame_interpreted_language(loop)) : NULL;
}

/* The interpreter's loop that most of the hot spot runs under, if that hides the program. */
static const Frame *opaque_loop_of(const Hotspot *hotspot)
{
    g_autoptr(SpanSet) opaque = span_set_largest(hotspot->spans, key_if_opaque, NULL);
    return amount_share(opaque->amount, hotspot->spans->amount) > MAJORITY
               ? sample_opaque_loop(span_set_at(opaque, 0)->span.sample)
               : NULL;
}

/* Whether the user can change it. A line of main with nearly all the time is the whole program. */
static bool is_editable(const Writer *writer)
{
    const FindingContext *context = writer->context;
    const Frame *frame = writer->site.frame;
    bool is_whole_job = frame_is_main(frame) &&
                        amount_share(writer->hotspot->spans->amount,
                                     (Amount){.weight = context->whole.on_cpu}) >= NEARLY_ALL;
    return frame->function->has_symbol && frame_is_users(context->attribution, frame) &&
           (frame->line || g_strcmp0(frame->function->module, JIT_CODE) == 0) && !is_whole_job;
}

static void append_next_step(const Writer *writer)
{
    const Frame *loop = is_editable(writer) ? NULL : opaque_loop_of(writer->hotspot);
    if (loop) {
        g_string_append_c(writer->text, ' ');
        append_and_free(writer->text, interpreter_advice(loop));
    } else if (is_editable(writer) && !writer->is_spread) {
        g_string_append(writer->text, writer->site.via
                                          ? " Make that call less often, or give it less to do."
                                          : " Make that code cheaper, or run it less often.");
    } else if (!writer->site.frame->function->has_symbol) {
        g_string_append(writer->text, " To see more, get the names of its functions.");
    } else if (!writer->context->report->options.tree) {
        g_string_append(writer->text, writer->is_spread
                                          ? " Add --tree to see how it is spread."
                                          : " Add --tree to see the calls around it.");
    }
}

void report_hotspot(FindingContext *context, const Hotspot *hotspot)
{
    const SpanSet *spans = hotspot->spans;
    GString *text = g_string_new(NULL);
    Writer writer = {
        .context = context, .hotspot = hotspot, .text = text, .site.frame = hotspot->frame};
    append_share(text, context_share(context, spans));
    if (amount_on_cpu_share(context->whole) < NEARLY_ALL)
        g_string_append_printf(
            text, ", and %.0f%% of the running time,",
            floor(100 * amount_share(spans->amount, (Amount){.weight = context->whole.on_cpu})));
    g_string_append(text, " goes to ");
    const char *language = frame_interpreted_language(hotspot->frame);
    if (language)
        g_string_append_printf(text, "running %s code", language);
    else
        append_place(&writer);
    append_system_time(text, spans);
    g_string_append_c(text, '.');
    append_parts(&writer);
    if (!language)
        append_speedup(&writer);
    append_next_step(&writer);
    context_add(context, "hotspot", "Hot spot", spans, text)->site = writer.site.frame;
}
