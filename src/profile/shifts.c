#include "profile/shifts.h"

static int64_t shift_at(const Thread *thread, int64_t time_ns, const char *module)
{
    for (unsigned i = thread->shifts ? thread->shifts->len : 0; i > 0; i--) {
        const ModuleShift *shift = &g_array_index(thread->shifts, ModuleShift, i - 1);
        if (shift->module == module && shift->time_ns <= time_ns)
            return shift->bytes;
    }
    return 0;
}

void thread_add_shift(Thread *thread, ModuleShift shift)
{
    if (shift_at(thread, INT64_MAX, shift.module) == shift.bytes)
        return;
    if (!thread->shifts)
        thread->shifts = g_array_new(false, false, sizeof(ModuleShift));
    g_array_append_val(thread->shifts, shift);
}

uint64_t thread_address_of(const Thread *thread, int64_t time_ns, const Location *location)
{
    return location->address + (uint64_t)shift_at(thread, time_ns, location->module);
}

static bool has_tid(const GArray *tids, pid_t tid)
{
    for (unsigned i = 0; i < tids->len; i++)
        if (g_array_index(tids, pid_t, i) == tid)
            return true;
    return false;
}

static const Span *span_with(const Thread *thread, const Location *location)
{
    for (unsigned i = 0; i < thread->spans->len; i++) {
        const Span *span = &g_array_index(thread->spans, Span, i);
        for (const Stack *stack = span->sample->stack; stack; stack = stack->caller)
            if (stack->location == location)
                return span;
    }
    return NULL;
}

bool profile_address_of(const Profile *profile, const GArray *tids, const Location *location,
                        uint64_t *address)
{
    bool is_shifted = false;
    for (unsigned i = 0; i < profile->threads->len; i++)
        is_shifted |= ((const Thread *)profile->threads->pdata[i])->shifts != NULL;
    *address = location->address;
    for (unsigned i = 0; is_shifted && i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        const Span *span = has_tid(tids, thread->tid) ? span_with(thread, location) : NULL;
        if (span) {
            *address = thread_address_of(thread, profile_snapshot(profile, span->first)->time_ns,
                                         location);
            return true;
        }
    }
    return !is_shifted;
}
