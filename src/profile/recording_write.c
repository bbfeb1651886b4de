/* Feeds a finished profile to a Recorder one snapshot at a time, as live sampling does. */
#include "profile/recorder.h"

typedef struct {
    const Thread *thread;
    unsigned span;
} Cursor;

static const Span *span_at(const Cursor *cursor)
{
    return &g_array_index(cursor->thread->spans, Span, cursor->span);
}

/* After snapshots have been dropped, `last_ran_in` may lie beyond the thread's last span. */
static unsigned last_run_snapshot(const Thread *thread)
{
    const Span *last = &g_array_index(thread->spans, Span, thread->spans->len - 1);
    return MIN(thread->last_ran_in, last->first + last->count - 1);
}

void recording_write(const Profile *profile, RecordingSink sink)
{
    g_autoptr(Recorder) recorder = recorder_new(profile, sink);
    g_autoptr(GArray) live = g_array_new(false, false, sizeof(Cursor));
    for (unsigned index = 0, next_thread = 0; index < profile->snapshots->len; index++) {
        for (; next_thread < profile->threads->len; next_thread++) {
            Cursor cursor = {profile->threads->pdata[next_thread], 0};
            if (span_at(&cursor)->first > index)
                break;
            g_array_append_val(live, cursor);
        }
        unsigned kept = 0;
        for (unsigned i = 0; i < live->len; i++) {
            Cursor cursor = g_array_index(live, Cursor, i);
            const Span *span = span_at(&cursor);
            if (span->first <= index)
                recorder_add_sample(recorder, cursor.thread, span->sample,
                                    index == last_run_snapshot(cursor.thread));
            cursor.span += index + 1 == span->first + span->count;
            if (cursor.span < cursor.thread->spans->len)
                g_array_index(live, Cursor, kept++) = cursor;
        }
        g_array_set_size(live, kept);
        recorder_add_snapshot(recorder, profile_snapshot(profile, index));
    }
    recorder_finish(recorder);
}
