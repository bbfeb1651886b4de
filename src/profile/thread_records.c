#include "profile/thread_records.h"

#include "profile/shifts.h"

json_t *thread_records_next(ThreadRecordsTaken *taken, const Thread *thread, unsigned number,
                            int64_t until_ns)
{
    unsigned held_back = until_ns < INT64_MAX;
    if (taken->counts + held_back < thread->counts->len &&
        g_array_index(thread->counts, ThreadCounts, taken->counts).time_ns <= until_ns) {
        const ThreadCounts *next = &g_array_index(thread->counts, ThreadCounts, taken->counts++);
        return json_pack("[s, i, I, I, I]", "counts", number, (json_int_t)next->time_ns,
                         (json_int_t)next->on_cpu_ns, (json_int_t)next->queued_ns);
    }
    if (taken->sleeps + held_back < thread->sleeps->len) {
        const Sleep *next = &g_array_index(thread->sleeps, Sleep, taken->sleeps++);
        return json_pack("[s, i, I, I]", "sleep", number, (json_int_t)next->until_ns,
                         (json_int_t)(next->until_ns - next->since_ns));
    }
    if (thread->shifts && taken->shifts < thread->shifts->len) {
        const ModuleShift *next = &g_array_index(thread->shifts, ModuleShift, taken->shifts++);
        return json_pack("[s, i, I, s, I]", "shift", number, (json_int_t)MAX(next->time_ns, 0),
                         next->module, (json_int_t)next->bytes);
    }
    return NULL;
}
