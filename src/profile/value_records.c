#include "profile/value_records.h"

#include <inttypes.h>

#include "profile/numbering.h"
#include "profile/recorder.h"

struct ValueRecords {
    GString *lines;
    Numbering locations, stacks, objects, waits, commands, samples;
    /* What was last written: by Location, the Location with its frames; by object, its name. */
    GHashTable *written;
};

static int append_piece(const char *piece, size_t size, void *text)
{
    g_string_append_len(text, piece, (gssize)size);
    return 0;
}

void record_append(GString *lines, json_t *record)
{
    json_dump_callback(record, append_piece, lines, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_string_append_c(lines, '\n');
    json_decref(record);
}

ValueRecords *value_records_new(GString *lines)
{
    ValueRecords *records = g_new(ValueRecords, 1);
    *records = (ValueRecords){
        .lines = lines,
        .locations = numbering_new(true),
        .stacks = numbering_new(false),
        .objects = numbering_new(true),
        .waits = numbering_new(false),
        .commands = numbering_new(false),
        .samples = numbering_new(false),
        .written = g_hash_table_new(NULL, NULL),
    };
    return records;
}

void value_records_free(ValueRecords *records)
{
    Numbering *tables[] = {&records->locations, &records->stacks,   &records->objects,
                           &records->waits,     &records->commands, &records->samples};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        numbering_clear(tables[i]);
    g_hash_table_unref(records->written);
    g_free(records);
}

static json_t *number_or_null(int number)
{
    return number < 0 ? json_null() : json_integer(number);
}

void value_records_name_location(ValueRecords *records, const Location *location,
                                 const Location *named)
{
    json_t *frames = json_array();
    for (unsigned i = 0; i < named->frames->len; i++) {
        const Frame *frame = &g_array_index(named->frames, Frame, i);
        const Function *function = frame->function;
        json_array_append_new(
            frames,
            json_pack("{s:s, s:b, s:s*, s:s*, s:i, s:s*, s:s*, s:s*}", "function", function->name,
                      "named", function->has_symbol, "defined_in", function->file, "file",
                      frame->file, "line", (int)frame->line, "source", frame->source, "runtime",
                      runtime_kind_name(frame->runtime), "module",
                      function->module == named->module ? NULL : function->module));
    }
    record_append(records->lines, json_pack("[s, i, o, s?, s*]", "frames",
                                            numbering_find(&records->locations, location), frames,
                                            named->callee, named->callee_module));
    g_hash_table_insert(records->written, (void *)location, (void *)named);
}

int value_records_location(ValueRecords *records, const Location *location)
{
    int number = numbering_find(&records->locations, location);
    if (number >= 0)
        return number;
    record_append(records->lines,
                  json_pack("[s, o, s?, o, s, o*, o*]", "location",
                            json_sprintf("0x%" PRIx64, location->address), location->module,
                            json_sprintf("0x%" PRIx64, location->module_address),
                            unwind_method_name(location->unwound_by),
                            location->may_hold_lock || location->is_approximate
                                ? json_boolean(location->may_hold_lock)
                                : NULL,
                            location->is_approximate ? json_true() : NULL));
    number = numbering_add(&records->locations, location);
    if (location->frames->len > 0)
        value_records_name_location(records, location, location);
    return number;
}

static int write_stack(ValueRecords *records, const Stack *stack)
{
    g_autoptr(GPtrArray) unwritten = g_ptr_array_new();
    const Stack *known = stack;
    for (; known && numbering_find(&records->stacks, known) < 0; known = known->caller)
        g_ptr_array_add(unwritten, (void *)known);
    if (unwritten->len > 0) {
        json_t *record =
            json_pack("[s, o]", "stack", number_or_null(numbering_find(&records->stacks, known)));
        for (unsigned i = unwritten->len; i > 0; i--) {
            const Stack *part = unwritten->pdata[i - 1];
            json_array_append_new(record,
                                  json_integer(value_records_location(records, part->location)));
            numbering_add(&records->stacks, part);
        }
        record_append(records->lines, record);
    }
    return numbering_find(&records->stacks, stack);
}

static int write_object(ValueRecords *records, const WaitObject *object)
{
    int number = numbering_find(&records->objects, object);
    if (!object || number >= 0)
        return number;
    record_append(records->lines, json_pack("[s, s]", "object", object->name));
    g_hash_table_insert(records->written, (void *)object, (void *)object->name);
    return numbering_add(&records->objects, object);
}

void value_records_name_object(ValueRecords *records, const WaitObject *object, const char *name)
{
    int number = write_object(records, object);
    if (!g_str_equal(name, g_hash_table_lookup(records->written, object)))
        record_append(records->lines, json_pack("[s, i, s]", "name", number, name));
    g_hash_table_insert(records->written, (void *)object, (void *)name);
}

static int write_wait(ValueRecords *records, const Wait *wait)
{
    int number = numbering_find(&records->waits, wait);
    if (!wait || number >= 0)
        return number;
    json_t *holders = json_array();
    for (unsigned i = 0; i < wait->holder_count; i++)
        json_array_append_new(holders, json_pack("[i, i, s?]", wait->holders[i].pid,
                                                 wait->holders[i].tid, wait->holders[i].program));
    record_append(records->lines,
                  json_pack("[s, {s:s, s:o, s:o, s:s*, s:s*, s:i, s:b, s:b, s:b, s:o*, s:s*}]",
                            "wait", "kind", wait_kind_name(wait->kind), "object",
                            number_or_null(write_object(records, wait->object)), "holders", holders,
                            "detail", wait->detail, "kernel_function", wait->kernel_function,
                            "flow", wait->flow, "timed", wait->timed, "hopeless",
                            wait->unobtainable, "provoked", wait->caused_by_pause, "private",
                            wait->is_private ? json_true() : NULL, "function", wait->function));
    return numbering_add(&records->waits, wait);
}

static int write_command(ValueRecords *records, const CommandLine *command)
{
    int number = numbering_find(&records->commands, command);
    if (!command || number >= 0)
        return number;
    record_append(records->lines,
                  json_pack("[s, s, s]", "command", command->program, command->text));
    return numbering_add(&records->commands, command);
}

static json_t *arguments_json(GBytes *bytes)
{
    size_t size = 0;
    const Argument *arguments = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    json_t *list = bytes ? json_array() : json_null();
    for (size_t i = 0; arguments && i < size / sizeof *arguments; i++)
        json_array_append_new(list, json_pack("[i, i, s, s]", arguments[i].depth, arguments[i].call,
                                              arguments[i].name, arguments[i].value));
    return list;
}

int value_records_sample(ValueRecords *records, const Sample *sample)
{
    int number = numbering_find(&records->samples, sample);
    if (number >= 0)
        return number;
    int stack = write_stack(records, sample->stack), wait = write_wait(records, sample->wait);
    int kernel_stack = write_stack(records, sample->kernel_stack);
    record_append(records->lines,
                  json_pack("[s, o, o, s, s, s, s?, s, b, o, s, o, i, o]", "sample",
                            number_or_null(stack), number_or_null(wait), sample->thread_name,
                            sample->program, thread_state_name(sample->state), sample->syscall,
                            stack_ends.names[sample->stack_end], sample->is_empty_poll,
                            arguments_json(sample->arguments),
                            collections.names[sample->collection], number_or_null(kernel_stack),
                            (sample->is_queued ? RECORDING_QUEUED : 0) |
                                (sample->is_superseded ? RECORDING_SUPERSEDED : 0) |
                                (sample->is_waking ? RECORDING_WAKING : 0) |
                                (sample->is_in_same_turn ? RECORDING_SAME_TURN : 0),
                            number_or_null(write_command(records, sample->command))));
    return numbering_add(&records->samples, sample);
}

void value_records_forget(ValueRecords *records, const void *value)
{
    numbering_forget(&records->waits, value);
    numbering_forget(&records->samples, value);
}

static bool have_same_names(const Location *a, const Location *b)
{
    if (!b || a->frames->len != b->frames->len || a->callee_module != b->callee_module)
        return false;
    const Frame *first = (const Frame *)a->frames->data, *second = (const Frame *)b->frames->data;
    return first->line == second->line &&
           g_str_equal(first->function->name, second->function->name);
}

void value_records_update_names(ValueRecords *records)
{
    for (unsigned i = 0; i < records->locations.values->len; i++) {
        const Location *location = records->locations.values->pdata[i];
        if (!have_same_names(location, g_hash_table_lookup(records->written, location)))
            value_records_name_location(records, location, location);
    }
    for (unsigned i = 0; i < records->objects.values->len; i++) {
        const WaitObject *object = records->objects.values->pdata[i];
        value_records_name_object(records, object, object->name);
    }
}
