/* pprof's profile.proto, gzipped. */
#include "analysis/coroutine_groups.h"
#include "analysis/main_module.h"
#include "analysis/text.h"
#include "output/format.h"
#include "output/gzip.h"
#include "output/numbering.h"
#include "profile/folding.h"

/* The field numbers in profile.proto. */
// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_DURATION = 10, PROFILE_DEFAULT_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
// clang-format on

enum {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

/* Protobuf fields may come in any order, so each table entry is written when it is first needed. */
typedef struct {
    GString *profile;
    Numbering *strings, *mappings, *locations, *functions;
} Encoder;

static void put_varint(GString *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(message, (char)(value | 0x80));
    g_string_append_c(message, (char)value);
}

static void put_number(GString *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3 | WIRE_VARINT);
    put_varint(message, value);
}

/* Takes ownership of `inner`. */
static void put_message(GString *message, unsigned field, GString *inner)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, inner->len);
    g_string_append_len(message, inner->str, (gssize)inner->len);
    g_string_free(inner, true);
}

static GString *pair(unsigned first_field, uint64_t first, unsigned second_field, uint64_t second)
{
    GString *message = g_string_new(NULL);
    put_number(message, first_field, first);
    put_number(message, second_field, second);
    return message;
}

/* pprof prints strings to a terminal unescaped, so control characters are escaped here. */
static unsigned string_index(Encoder *encoder, const char *text)
{
    unsigned index;
    if (numbering_add(encoder->strings, text, &index)) {
        g_autofree char *safe = printable(text ? text : "");
        put_message(encoder->profile, PROFILE_STRING, g_string_new(safe));
    }
    return index;
}

static unsigned mapping_id(Encoder *encoder, const char *module)
{
    unsigned index;
    if (numbering_add(encoder->mappings, module, &index)) {
        GString *mapping = pair(MAPPING_ID, index + 1, MAPPING_FILE, string_index(encoder, module));
        put_number(mapping, MAPPING_LIMIT, INT64_MAX);
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
            put_number(mapping, field, true);
        put_message(encoder->profile, PROFILE_MAPPING, mapping);
    }
    return index + 1;
}

/* GLib's hash of a pointer takes only its low half, which here is the same for a whole file. */
static guint hash_both_halves(const void *key)
{
    uint64_t both = GPOINTER_TO_SIZE(key);
    return (guint)(both >> 32) * 31 + (guint)both;
}

static unsigned function_id(Encoder *encoder, const Frame *frame)
{
    unsigned name = string_index(encoder, frame->function->name),
             file = string_index(encoder, frame->file);
    void *key = GSIZE_TO_POINTER((uint64_t)name << 32 | file);
    unsigned index;
    if (numbering_add(encoder->functions, key, &index)) {
        GString *function = pair(FUNCTION_ID, index + 1, FUNCTION_NAME, name);
        put_number(function, FUNCTION_FILE, file);
        put_message(encoder->profile, PROFILE_FUNCTION, function);
    }
    return index + 1;
}

static unsigned location_id(Encoder *encoder, const Location *location)
{
    unsigned index;
    if (!numbering_add(encoder->locations, location, &index))
        return index + 1;
    GString *message =
        pair(LOCATION_ID, index + 1, LOCATION_MAPPING, mapping_id(encoder, location->module));
    put_number(message, LOCATION_ADDRESS, location->module_address);
    for (unsigned i = 0; i < location->frames->len; i++) {
        const Frame *frame = &g_array_index(location->frames, Frame, i);
        put_message(message, LOCATION_LINE,
                    pair(LINE_FUNCTION, function_id(encoder, frame), LINE_NUMBER, frame->line));
    }
    put_message(encoder->profile, PROFILE_LOCATION, message);
    return index + 1;
}

static void put_label(Encoder *encoder, GString *sample, const char *key, const char *text)
{
    unsigned key_index = string_index(encoder, key);
    put_message(sample, SAMPLE_LABEL,
                pair(LABEL_KEY, key_index, LABEL_TEXT, string_index(encoder, text)));
}

static void put_stack(Encoder *encoder, GString *sample, const Stack *stack)
{
    for (bool folds = stack_is_interpreted(stack); stack; stack = stack->caller) {
        const GArray *frames = stack->location->frames;
        if (!folds || !g_array_index(frames, Frame, frames->len - 1).is_foldable)
            put_number(sample, SAMPLE_LOCATION, location_id(encoder, stack->location));
    }
}

static bool has_weight_value(const Profile *profile)
{
    return profile->unit == UNIT_NANOSECONDS || profile->unit == UNIT_BYTES;
}

static void put_sample(Encoder *encoder, const Report *report, const Thread *thread,
                       const Tally *tally)
{
    const Profile *profile = report->profile;
    const Sample *sample = tally->sample;
    GString *message = g_string_new(NULL);
    if (report->options.with_kernel)
        put_stack(encoder, message, sample_kernel_stack(sample));
    put_stack(encoder, message, sample->stack);
    put_number(message, SAMPLE_VALUE, tally->amount.samples);
    if (has_weight_value(profile))
        put_number(message, SAMPLE_VALUE, (uint64_t)tally->amount.weight);
    if (report->coroutines->len > 0)
        put_number(message, SAMPLE_VALUE, 0);
    if (profile->origin != ORIGIN_FOLDED) {
        put_label(encoder, message, "thread", sample->thread_name);
        put_label(encoder, message, "state", thread_state_name(sample->state));
        put_message(
            message, SAMPLE_LABEL,
            pair(LABEL_KEY, string_index(encoder, "tid"), LABEL_NUMBER, (uint64_t)thread->tid));
    }
    if (sample->is_queued)
        put_label(encoder, message, "wait", "cpu");
    if (sample->wait)
        put_label(encoder, message, "wait", wait_kind_name(sample->wait->kind));
    put_message(encoder->profile, PROFILE_SAMPLE, message);
}

static void put_sample_type(Encoder *encoder, const char *name, const char *unit)
{
    unsigned name_index = string_index(encoder, name);
    put_message(encoder->profile, PROFILE_SAMPLE_TYPE,
                pair(TYPE_NAME, name_index, TYPE_UNIT, string_index(encoder, unit)));
}

/* As in Go's own goroutine profile. They have a value of their own, so that they add to no time. */
static void put_coroutines(Encoder *encoder, const Report *report, const Coroutines *coroutines)
{
    g_autoptr(GArray) groups =
        coroutines_group(coroutines, report->attribution, report->options.all_threads);
    for (unsigned i = 0; coroutines->is_present && i < groups->len; i++) {
        const CoroutineGroup *group = &g_array_index(groups, CoroutineGroup, i);
        const Sample *sample = group->first->sample;
        if (!sample->stack)
            continue;
        GString *message = g_string_new(NULL);
        put_stack(encoder, message, sample->stack);
        put_number(message, SAMPLE_VALUE, 0);
        if (has_weight_value(report->profile))
            put_number(message, SAMPLE_VALUE, 0);
        put_number(message, SAMPLE_VALUE, group->count);
        put_label(encoder, message, "wait",
                  sample->wait ? wait_kind_name(sample->wait->kind) : "cpu");
        put_message(encoder->profile, PROFILE_SAMPLE, message);
    }
}

/* These are Go's names for the sample types, which pprof's options such as -inuse_space select. */
static void put_sample_types(Encoder *encoder, const Profile *profile)
{
    bool is_heap_snapshot = profile->origin == ORIGIN_HEAP_SNAPSHOT,
         in_bytes = profile->unit == UNIT_BYTES;
    put_sample_type(encoder,
                    is_heap_snapshot               ? "inuse_objects"
                    : in_bytes                     ? "alloc_objects"
                    : profile->unit == UNIT_WEIGHT ? "weight"
                                                   : "samples",
                    "count");
    if (has_weight_value(profile))
        put_sample_type(encoder,
                        is_heap_snapshot ? "inuse_space"
                        : in_bytes       ? "alloc_space"
                                         : "wall",
                        weight_units.names[profile->unit]);
}

static void write_pprof(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    const Profile *profile = report->profile;
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(Numbering) strings = numbering_new();
    g_autoptr(Numbering) mappings = numbering_new();
    g_autoptr(Numbering) locations = numbering_new();
    g_autoptr(Numbering) functions = g_hash_table_new(hash_both_halves, NULL);
    Encoder encoder = {message, strings, mappings, locations, functions};
    string_index(&encoder, NULL); /* string_table[0] must be "" */
    put_sample_types(&encoder, profile);
    mapping_id(&encoder, profile_main_module(profile)); /* pprof takes the first for the program */
    if (report->coroutines->len > 0) {
        put_sample_type(&encoder, "goroutine", "count");
        put_number(message, PROFILE_DEFAULT_TYPE,
                   string_index(&encoder, profile->unit == UNIT_SAMPLES ? "samples" : "wall"));
    }
    for (unsigned i = 0; i < report->coroutines->len; i++)
        put_coroutines(&encoder, report, report->coroutines->pdata[i]);
    put_number(message, PROFILE_DURATION, (uint64_t)profile->duration_ns);
    for (unsigned t = 0; t < report->active->len; t++) {
        g_autoptr(SpanSet) spans = report_thread_spans(report, report->active->pdata[t]);
        g_autoptr(GArray) tallies = span_set_tally(spans);
        for (unsigned i = 0; i < tallies->len; i++)
            put_sample(&encoder, report, report->active->pdata[t],
                       &g_array_index(tallies, Tally, i));
    }
    Gzip *gzip = gzip_new(file);
    gzip_write(message->str, message->len, false, gzip);
    gzip_finish(gzip);
}

const Format pprof_format = {
    "pprof", {".pprof", ".pb.gz"}, .write = write_pprof, .is_binary = true};
