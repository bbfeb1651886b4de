/* A finished profile goes to the recorder one snapshot at a time, as a live one does. */
#include "profile/recorder.h"

typedef struct {
    const Thread *thread;
    unsigned span;
} Cursor;

static const Span *span_at(const Cursor *cursor)
{
    return &g_array_index(cursor->thread->spans, Span, cursor->span);
}

/* Once snapshots have been dropped, a thread's last run may be later than all that it is in. */
static unsigned last_run(const Thread *thread)
{
    const Span *last = &g_array_index(thread->spans, Span, thread->spans->len - 1);
    return MIN(thread->still_since, last->first + last->count - 1);
}

void recording_write(const Profile *profile, RecordingSink sink)
{
    g_autoptr(Recorder) recorder = recorder_new(profile, sink);
    g_autoptr(GArray) live = g_array_new(false, false, sizeof(Cursor));
    for (unsigned index = 0, born = 0; index < profile->snapshots->len; index++) {
        for (; born < profile->threads->len; born++) {
            Cursor cursor = {profile->threads->pdata[born], 0};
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
                                    index == last_run(cursor.thread));
            cursor.span += index + 1 == span->first + span->count;
            if (cursor.span < cursor.thread->spans->len)
                g_array_index(live, Cursor, kept++) = cursor;
        }
        g_array_set_size(live, kept);
        recorder_add_snapshot(recorder, profile_snapshot(profile, index));
    }
    recorder_finish(recorder);
}
