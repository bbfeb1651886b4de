#include "probes/alloc_verdict.h"

/* Small, because a doubtful part can be out by a factor of five. */
#define MAX_DOUBTFUL_SHARE 0.03
#define MAX_MARGIN 0.1
#define MAX_MISSING_SHARE 0.05
#define MIN_SCALE_FOR_NOTE 1.5

#define SEE_MORE " A higher --overhead sees more."

static const char *doubt_about_threads(const AllocCoverage *coverage)
{
    unsigned unseen = coverage->started_count - MIN(coverage->late_count, coverage->started_count);
    if (coverage->refused_count > 0)
        return "some threads could not be sampled.";
    if (unseen > MAX_MISSING_SHARE * coverage->watched_count ||
        (double)coverage->unwatched_ns > MAX_MISSING_SHARE * (double)coverage->watched_ns)
        return "new threads or processes did too much of the work before they could be sampled.";
    return NULL;
}

static const char *doubt_about_scaling(const EstimateQuality *quality)
{
    if (quality->dense + quality->bursty + quality->sparse <= MAX_DOUBTFUL_SHARE * quality->total)
        return quality->margin > MAX_MARGIN * quality->total
                   ? "the rate of allocation varied too much between samples." SEE_MORE
                   : NULL;
    if (quality->dense > MAX(quality->bursty, quality->sparse))
        return "allocations came too close together to be timed. --calls malloc counts them.";
    return quality->bursty > quality->sparse
               ? "threads allocated in bursts too brief to be sampled evenly." SEE_MORE
               : "threads ran too briefly to be sampled often enough." SEE_MORE;
}

static const char *doubt_about_large_blocks(const EstimateQuality *quality,
                                            const AllocCoverage *coverage)
{
    if (quality->rare > MAX_MISSING_SHARE * quality->total)
        return "large blocks were seen too seldom to estimate, so each is counted only once and "
               "their share may be far too low." SEE_MORE;
    if ((double)coverage->mapped_bytes > MAX_MISSING_SHARE * quality->total)
        return "the program mapped memory between samples, perhaps for large blocks that the "
               "shares leave out." SEE_MORE;
    return NULL;
}

void alloc_verdict_apply(const EstimateQuality *quality, const AllocCoverage *coverage,
                         Profile *profile)
{
    const char *doubts[] = {doubt_about_threads(coverage), doubt_about_scaling(quality),
                            doubt_about_large_blocks(quality, coverage)};
    for (size_t i = 0; i < G_N_ELEMENTS(doubts); i++) {
        if (!doubts[i])
            continue;
        profile_add_note(profile, "%s %s",
                         profile->total_unknown
                             ? "Also,"
                             : "The total is unknown, and only shares are meaningful:",
                         doubts[i]);
        profile->total_unknown = true;
    }
    if (quality->scale > MIN_SCALE_FOR_NOTE)
        profile_add_note(profile, "Only some allocations were seen. A rare one may be missing, "
                                  "even a large one if it reused free memory.");
    else if (coverage->took_turns)
        profile_add_note(profile, "The least used allocation functions, such as the aligned ones, "
                                  "were watched in turns, so a rare call of one may be missing.");
}
