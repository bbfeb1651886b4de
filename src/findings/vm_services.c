/*
 * The findings on a JVM's or V8's own work, apart from its pauses to collect garbage: "Safepoints",
 * and the CPU time of its compiler and its concurrent collector. That time is never a "Hot spot".
 */
#include "analysis/descriptions.h"
#include "analysis/java.h"
#include "analysis/services.h"
#include "analysis/text.h"
#include "findings/context.h"

#define MIN_SAFEPOINT_SHARE 0.05
#define SAFEPOINT_RANK_FACTOR 2
#define MIN_SHARE_OF_CPU 0.25
#define MIN_CPUS 0.1
/* Compiling is seldom the user's to fix, so the program's own costs come first. */
#define COMPILER_RANK_FACTOR 0.1
#define STOPPING "SafepointSynchronize::begin"

static char *key_if_at_safepoint(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->collection == COLLECTION_SAFEPOINT ? g_strdup("") : NULL;
}

/* The VM's operation, as "VM_ThreadDump", or STOPPING. */
static char *key_by_operation(const Sample *sample, void *data G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) frames = stack_all_frames(sample->stack);
    for (unsigned i = frames->len; i > 0; i--) {
        const char *name = ((const Frame *)frames->pdata[i - 1])->function->name;
        if (g_str_has_prefix(name, STOPPING))
            return g_strdup(STOPPING);
        if (g_str_has_prefix(name, "VM_") && strstr(name, "::doit"))
            return g_strndup(name, strcspn(name, ":"));
    }
    return NULL;
}

static char *key_if_held(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->wait && g_strcmp0(sample->wait->function, SAFEPOINT_WAIT) == 0 ? g_strdup("")
                                                                                  : NULL;
}

static char *key_by_requester(const Sample *sample, void *context)
{
    return sample->wait && sample_is_in(sample, "VMThread::execute") && sample_is_java(sample)
               ? key_by_line(sample, context)
               : NULL;
}

/* A thread in native code or in the VM does not hold a safepoint up. */
static char *key_by_running_java(const Sample *sample, void *context)
{
    return sample->state == THREAD_RUNNING && sample->stack &&
                   frame_is_java(&g_array_index(sample->stack->location->frames, Frame, 0))
               ? key_by_function(sample, context)
               : NULL;
}

/* Appends `words` and the most common site by `key_of` during `events`, if there is one. */
static void append_site_during(FindingContext *context, GString *text, const char *words,
                               const SpanSet *events, KeyFunction key_of)
{
    g_autoptr(GArray) snapshots = span_set_snapshots(events);
    g_autoptr(SpanSet) during = span_set_new(context->profile);
    for (unsigned t = 0; t < context->report->busy->len; t++) {
        const Thread *thread = context->report->busy->pdata[t];
        for (unsigned i = 0; i < snapshots->len; i++) {
            unsigned index = g_array_index(snapshots, unsigned, i);
            const Sample *sample = report_sample_at(context->report, thread, index);
            if (sample && (sample->state == THREAD_RUNNING ||
                           (sample->wait && sample->wait->kind == WAIT_COLLECTOR)))
                span_set_add(during,
                             thread_span(context->profile, thread, (Span){index, 1, sample}));
        }
    }
    g_autoptr(SpanSet) most_common = span_set_largest(during, key_of, context);
    if (span_set_count_snapshots(most_common) < MAX((unsigned)MIN_SNAPSHOTS, snapshots->len / 2))
        return;
    append_and_free(g_string_append(text, words),
                    describe_site(context_most_common_site(context, most_common)));
    g_string_append_c(text, '.');
}

static void append_safepoint_cause(FindingContext *context, GString *text, const SpanSet *events)
{
    g_autoptr(SpanSet) most_common = span_set_largest(events, key_by_operation, NULL);
    if (amount_share(most_common->amount, events->amount) < 0.5)
        return;
    g_autofree char *operation = key_by_operation(span_set_at(most_common, 0)->span.sample, NULL);
    if (g_str_equal(operation, STOPPING)) {
        g_string_append(text, " Most of that is a wait for the last thread to stop.");
        append_site_during(context, text, " Meanwhile a thread runs on in ", most_common,
                           key_by_running_java);
        return;
    }
    g_string_append_printf(text, " Most of that is %s.", operation);
    append_site_during(context, text, " It is asked for by ", most_common, key_by_requester);
}

static void find_safepoints(FindingContext *context)
{
    const Profile *profile = context->profile;
    g_autoptr(SpanSet) events = span_set_largest(context->unexplained, key_if_at_safepoint, NULL);
    Share share = context_wall_share(context, events);
    if (share.value < MIN_SAFEPOINT_SHARE || span_set_count_snapshots(events) < MIN_SNAPSHOTS)
        return;
    GString *text = g_string_new("apart from collections, the JVM stops its threads for ");
    append_share(text, share);
    if (profile->longest_safepoint_ns)
        append_and_free(g_string_append(text, ". The longest pause took at least "),
                        duration_text(profile->longest_safepoint_ns));
    g_string_append_c(text, '.');
    append_safepoint_cause(context, text, events);
    Finding *finding = context_add(context, "safepoint", "Safepoints", events, text);
    finding->share = share;
    finding->rank = share.value * SAFEPOINT_RANK_FACTOR;
    g_autoptr(SpanSet) held = span_set_largest(context->unexplained, key_if_held, NULL);
    context_claim(context, events);
    context_claim(context, held);
}

static char *key_by_service(const Sample *sample, void *data G_GNUC_UNUSED)
{
    VmService service = sample_is_on_cpu(sample) ? sample_vm_service(sample) : SERVICE_NONE;
    return service > SERVICE_OTHER ? g_strdup_printf("%d", service) : NULL;
}

static void report_service(FindingContext *context, const SpanSet *spans)
{
    bool is_compiler = sample_vm_service(span_set_at(spans, 0)->span.sample) == SERVICE_COMPILER;
    double on_cpu = (double)spans->amount.on_cpu,
           share = on_cpu / (double)MAX(context->whole.on_cpu, 1);
    if (share < MIN_SHARE_OF_CPU || on_cpu < MIN_CPUS * (double)profile_weight(context->profile) ||
        span_set_count_snapshots(spans) < MIN_SNAPSHOTS ||
        (!is_compiler && context_find(context, "gc")))
        return;
    GString *text = g_string_new(NULL);
    bool is_v8 = sample_is_v8_worker(span_set_at(spans, 0)->span.sample);
    g_string_printf(text, "%s's %s takes %.0f%% of the CPU time. ", is_v8 ? "V8" : "the JVM",
                    is_compiler ? "compiler" : "collector", 100 * share);
    if (is_compiler)
        g_string_append(text, "That is usual while a program warms up. If it lasts, look for code "
                              "that is generated again and again.");
    else
        g_string_append_printf(text, "Allocate less, or raise %s if there is memory to spare.",
                               is_v8 ? "--max-semi-space-size and --max-old-space-size" : "-Xmx");
    if (is_compiler)
        context_add(context, "jit", "Compiling", spans, text)->rank *= COMPILER_RANK_FACTOR;
    else
        context_add(context, "gc", "Garbage collection", spans, text);
}

void find_vm_services(FindingContext *context)
{
    find_safepoints(context);
    g_autoptr(GPtrArray) services = span_set_split(context->unexplained, key_by_service, NULL);
    for (unsigned i = 0; i < services->len; i++) {
        report_service(context, services->pdata[i]);
        context_claim(context, services->pdata[i]);
    }
}
