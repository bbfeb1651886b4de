#include "profile/process_records.h"

#include <string.h>

/* What has been taken of one ProcessHistory. */
typedef struct {
    unsigned number;
    bool is_described, is_whole;
    const char *program, *command;
    CpuLimits limits;
    unsigned vitals_count;
} Taken;

struct ProcessRecords {
    GArray *taken;  /* Taken, parallel to the profile's processes */
    unsigned count; /* including those that were dropped */
};

ProcessRecords *process_records_new(void)
{
    ProcessRecords *records = g_new0(ProcessRecords, 1);
    records->taken = g_array_new(false, true, sizeof(Taken));
    return records;
}

void process_records_free(ProcessRecords *records)
{
    g_array_unref(records->taken);
    g_free(records);
}

static bool is_described(const Taken *taken, const ProcessHistory *history)
{
    const CpuLimits *a = &taken->limits, *b = &history->limits;
    return taken->is_described && taken->program == history->program &&
           taken->command == history->command && a->quota_cpus == b->quota_cpus &&
           a->allowed_cpus == b->allowed_cpus && a->all_cpus == b->all_cpus && a->nice == b->nice;
}

static json_t *description_json(unsigned number, const ProcessHistory *history)
{
    const CpuLimits *limits = &history->limits;
    return json_pack("[s, i, {s:i, s:i, s:s*, s:s*, s:f, s:i, s:i, s:i}]", "process", number, //
                     "pid", history->pid,                                                     //
                     "part", history->part,                                                   //
                     "program", history->program,                                             //
                     "command", history->command,                                             //
                     "quota", limits->quota_cpus,                                             //
                     "allowed_cpus", limits->allowed_cpus,                                    //
                     "cpus", limits->all_cpus,                                                //
                     "nice", limits->nice);
}

static json_t *vitals_json(unsigned number, const Vitals *vitals)
{
    int64_t values[VITALS_COUNT];
    memcpy(values, vitals, sizeof values);
    json_t *record = json_pack("[s, i]", "vitals", number);
    for (size_t i = 0; i < VITALS_COUNT; i++)
        json_array_append_new(record, json_integer(values[i]));
    return record;
}

static void take_process(json_t *list, Taken *taken, const ProcessHistory *history, bool is_final)
{
    unsigned number = taken->number;
    if (!is_described(taken, history))
        json_array_append_new(list, description_json(number, history));
    *taken = (Taken){.number = number,
                     .is_described = true,
                     .is_whole = is_final,
                     .program = history->program,
                     .command = history->command,
                     .limits = history->limits,
                     .vitals_count = taken->vitals_count};
    /* The last Vitals can still be replaced, so they are held back until the end. */
    for (; taken->vitals_count + !is_final < history->vitals->len; taken->vitals_count++)
        json_array_append_new(list, vitals_json(number, &g_array_index(history->vitals, Vitals,
                                                                       taken->vitals_count)));
    for (unsigned i = 0; is_final && i < history->faults->len; i++) {
        const FaultCount *faults = &g_array_index(history->faults, FaultCount, i);
        json_array_append_new(list, json_pack("[s, i, I, s]", "faults", number,
                                              (json_int_t)faults->count, faults->path));
    }
}

json_t *process_records_take(ProcessRecords *records, const Profile *profile, bool is_final)
{
    json_t *list = json_array();
    while (records->taken->len < profile->processes->len)
        g_array_append_vals(records->taken, &(Taken){.number = records->count++}, 1);
    for (unsigned i = 0; i < profile->processes->len; i++) {
        const ProcessHistory *history = profile->processes->pdata[i];
        Taken *taken = &g_array_index(records->taken, Taken, i);
        if (!taken->is_whole)
            take_process(list, taken, history, is_final || history->has_ended);
    }
    return list;
}

void process_records_drop_ended(ProcessRecords *records, Profile *profile)
{
    for (unsigned i = records->taken->len; i > 0; i--) {
        if (!g_array_index(records->taken, Taken, i - 1).is_whole)
            continue;
        g_array_remove_index(records->taken, i - 1);
        g_ptr_array_remove_index(profile->processes, i - 1);
    }
}
