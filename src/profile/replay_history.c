/* Reads the records of a recording that are not part of any snapshot but have a time. */
#include <string.h>

#include "profile/replay_state.h"
#include "profile/shifts.h"

/* Reads the `count` numbers from position `first` on. False if any is missing or out of range. */
static bool read_amounts(const json_t *record, size_t first, int64_t *amounts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *number = json_array_get(record, first + i);
        amounts[i] = json_integer_value(number);
        if (!json_is_integer(number) || amounts[i] < 0 || amounts[i] > MAX_AMOUNT)
            return false;
    }
    return true;
}

/* `thread` is set to NULL if it has been in no snapshot since the replay was reset. */
static bool find_thread(const Replay *replay, const json_t *record, Thread **thread)
{
    int64_t number;
    if (!read_amounts(record, 1, &number, 1) || number >= replay->tracks->len)
        return false;
    *thread = g_array_index(replay->tracks, Track, number).thread;
    return true;
}

static bool read_counts(Replay *replay, const json_t *record)
{
    Thread *thread;
    int64_t amounts[3];
    if (!find_thread(replay, record, &thread) || !read_amounts(record, 2, amounts, 3))
        return false;
    ThreadCounts counts = {replay->start_ns + amounts[0], amounts[1], amounts[2]};
    if (thread && counts.time_ns >= 0)
        g_array_append_val(thread->counts, counts);
    return true;
}

static bool read_cpu_sample(Replay *replay, const json_t *record)
{
    Thread *thread;
    int64_t amounts[2];
    const void *sample;
    if (!find_thread(replay, record, &thread) || !read_amounts(record, 2, amounts, 2) ||
        !replay_look_up(replay->samples, json_array_get(record, 4), &sample) || !sample ||
        !sample_is_on_cpu(sample))
        return false;
    CpuSample taken = {replay->start_ns + amounts[0], amounts[1], sample};
    if (thread)
        g_array_append_val(thread->cpu_samples, taken);
    replay->total += (double)taken.weight;
    return replay->total <= (double)MAX_TOTAL;
}

static bool read_sleep(Replay *replay, const json_t *record)
{
    Thread *thread;
    int64_t amounts[2]; /* its end and its length */
    if (!find_thread(replay, record, &thread) || !read_amounts(record, 2, amounts, 2))
        return false;
    Sleep sleep = {replay->start_ns + amounts[0] - amounts[1], replay->start_ns + amounts[0]};
    if (thread)
        g_array_append_val(thread->sleeps, sleep);
    return true;
}

static bool read_shift(Replay *replay, const json_t *record)
{
    Thread *thread;
    int64_t time_ns;
    const char *module = json_string_value(json_array_get(record, 3));
    if (!find_thread(replay, record, &thread) || !read_amounts(record, 2, &time_ns, 1) || !module)
        return false;
    if (thread)
        thread_add_shift(thread, (ModuleShift){replay->start_ns + time_ns,
                                               profile_string(replay->profile, module),
                                               json_integer_value(json_array_get(record, 4))});
    return true;
}

/* With `may_add`, the number may be that of the next process. NULL if it is out of range. */
static ProcessHistory *find_process(Replay *replay, const json_t *record, bool may_add)
{
    GPtrArray *processes = replay->profile->processes;
    int64_t number;
    if (!read_amounts(record, 1, &number, 1))
        return NULL;
    number += replay->first_process;
    if (may_add && number == processes->len)
        return profile_add_process(replay->profile, 0);
    return number < processes->len ? processes->pdata[number] : NULL;
}

static bool read_process(Replay *replay, const json_t *record)
{
    ProcessHistory *history = find_process(replay, record, true);
    const char *program = NULL, *command = NULL;
    CpuLimits limits;
    unsigned part;
    if (!history ||
        json_unpack(json_array_get(record, 2), "{s:i, s:i, s?s, s?s, s:F, s:i, s:i, s:i}", "pid",
                    &history->pid, "part", &part, "program", &program, "command", &command, "quota",
                    &limits.quota_cpus, "allowed_cpus", &limits.allowed_cpus, "cpus",
                    &limits.all_cpus, "nice", &limits.nice) != 0)
        return false;
    history->part = replay->first_part + part;
    history->program = profile_string(replay->profile, program);
    history->command =
        replay->profile->without_commands ? NULL : profile_string(replay->profile, command);
    history->limits = limits;
    return true;
}

static bool read_vitals(Replay *replay, const json_t *record)
{
    ProcessHistory *history = find_process(replay, record, false);
    int64_t values[VITALS_COUNT];
    if (!history || !read_amounts(record, 2, values, VITALS_COUNT))
        return false;
    Vitals vitals;
    memcpy(&vitals, values, sizeof vitals);
    vitals.time_ns += replay->start_ns;
    g_array_append_val(history->vitals, vitals);
    return true;
}

static bool read_faults(Replay *replay, const json_t *record)
{
    ProcessHistory *history = find_process(replay, record, false);
    const char *path = json_string_value(json_array_get(record, 3));
    int64_t count;
    if (!history || !path || !read_amounts(record, 2, &count, 1) || count > G_MAXINT32)
        return false;
    process_history_add_faults(history, profile_string(replay->profile, path), count);
    return true;
}

bool replay_history(Replay *replay, const char *tag, json_t *record)
{
    static const struct {
        const char *tag;
        bool (*read)(Replay *replay, const json_t *record);
    } readers[] = {
        {"counts", read_counts},   {"cpu", read_cpu_sample}, {"sleep", read_sleep},
        {"process", read_process}, {"vitals", read_vitals},  {"faults", read_faults},
        {"shift", read_shift},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (g_str_equal(tag, readers[i].tag))
            return readers[i].read(replay, record);
    return true;
}
