/* A finished report as a recording, with whatever its filters let through. */
#include "output/format.h"
#include "output/gzip.h"
#include "profile/recorder.h"

static bool includes(const void *report, const Thread *thread, const Sample *sample)
{
    return report_includes(report, thread, sample);
}

static void write_recording(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    Gzip *gzip = gzip_new(file);
    recording_write(report->profile, (RecordingSink){gzip_write, gzip}, includes, report);
    gzip_finish(gzip);
}

const Format recording_format = {
    "recording", {".shot"}, .write = write_recording, .is_binary = true};
