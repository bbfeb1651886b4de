/* The finding "Garbage collection" for Go, whose collector runs beside the program. */
#include "analysis/descriptions.h"
#include "findings/context.h"

#define MIN_SHARE_OF_CPU 0.2
#define MIN_CPUS 0.1
/* Each part of it that is saved also saves the program's own time in allocating. */
#define RANK_FACTOR 2

/* An assist is marking or sweeping that a goroutine must do before it may allocate. */
static const char *const assists[] = {"runtime.gcAssistAlloc", "runtime.deductSweepCredit",
                                      "runtime.gcStart", NULL};
static const char *const workers[] = {"runtime.gcBgMarkWorker",
                                      "runtime.gcDrain",
                                      "runtime.bgsweep",
                                      "runtime.bgscavenge",
                                      "runtime.gcAssistAlloc1",
                                      "runtime.wbBufFlush",
                                      NULL};
static const char *const explicit[] = {"runtime.GC", NULL};
static const char *const allocators[] = {"runtime.mallocgc", "runtime.newobject", NULL};

static bool runs_in(const Sample *sample, const char *const *functions)
{
    for (const Stack *stack = sample_is_on_cpu(sample) ? sample->stack : NULL; stack;
         stack = stack->caller) {
        const GArray *frames = stack->location->frames;
        for (unsigned i = 0; i < frames->len; i++)
            if (g_strv_contains(functions, g_array_index(frames, Frame, i).function->name))
                return true;
    }
    return false;
}

static char *key_if_in(const Sample *sample, void *functions)
{
    return runs_in(sample, functions) ? g_strdup("") : NULL;
}

static char *key_if_collecting(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return runs_in(sample, assists) || runs_in(sample, workers) || runs_in(sample, explicit)
               ? g_strdup("")
               : NULL;
}

/* Appends `words` and the top line of `spans`, and returns it; NULL if no line stands out. */
static const Frame *append_top_line(FindingContext *context, GString *text, const char *words,
                                    const SpanSet *spans)
{
    g_autoptr(SpanSet) at_line = span_set_largest(spans, key_by_line, context);
    const Frame *frame = context_most_common_site(context, at_line).frame;
    if (amount_evidence(at_line->amount) < MIN_SNAPSHOTS || !frame ||
        g_str_has_prefix(frame->function->name, "runtime."))
        return NULL;
    append_and_free(g_string_append(text, words), describe_site((Site){.frame = frame}));
    g_string_append_printf(text, " (%.0f%%).", 100 * amount_share(at_line->amount, spans->amount));
    return frame;
}

static const Frame *append_cause(FindingContext *context, GString *text)
{
    g_autoptr(SpanSet) asked = span_set_largest(context->unexplained, key_if_in, (void *)explicit);
    g_autoptr(SpanSet) assisting =
        span_set_largest(context->unexplained, key_if_in, (void *)assists);
    g_autoptr(SpanSet) allocating =
        span_set_largest(context->unexplained, key_if_in, (void *)allocators);
    const Frame *frame =
        append_top_line(context, text, " The program calls runtime.GC itself, in ", asked);
    if (frame)
        return frame;
    g_autofree char *words =
        g_strdup_printf(" Assists, which hold up the goroutine that allocates, are %.0f%% of the "
                        "CPU time, most of all in ",
                        100 * (double)assisting->amount.on_cpu / (double)context->whole.on_cpu);
    frame = append_top_line(context, text, words, assisting);
    frame = frame
                ? frame
                : append_top_line(context, text,
                                  " The line that spends most time allocating is in ", allocating);
    g_string_append_printf(
        text, " Allocate less%s, or raise GOGC and GOMEMLIMIT if there is memory to spare.",
        frame ? " there" : "");
    return frame;
}

void find_go_collector(FindingContext *context)
{
    if (context->report->coroutines->len == 0)
        return;
    g_autoptr(SpanSet) collecting = span_set_largest(context->unexplained, key_if_collecting, NULL);
    double on_cpu = (double)collecting->amount.on_cpu;
    Share share =
        share_with_interval(on_cpu / (double)MAX(context->whole.on_cpu, 1), context->trials);
    if (share.value < MIN_SHARE_OF_CPU ||
        on_cpu < MIN_CPUS * (double)profile_weight(context->profile) ||
        span_set_count_snapshots(collecting) < MIN_SNAPSHOTS)
        return;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Go's collector takes %.0f%% of the CPU time.", 100 * share.value);
    const Frame *site = append_cause(context, text);
    Finding *finding = context_add(context, "gc", "Garbage collection", collecting, text);
    finding->site = site;
    finding->rank *= RANK_FACTOR;
    context_claim(context, collecting);
}
