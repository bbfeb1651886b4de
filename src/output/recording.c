/*
 * The recording format, written from a finished report. It keeps every sample, since a later report
 * needs even the samples that it filters out.
 */
#include "output/format.h"
#include "output/gzip.h"
#include "profile/recorder.h"

static void write_recording(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    Gzip *gzip = gzip_new(file);
    recording_write(report->profile, (RecordingSink){gzip_write, gzip});
    gzip_finish(gzip);
}

const Format recording_format = {
    "recording", {".shot"}, .write = write_recording, .is_binary = true};
