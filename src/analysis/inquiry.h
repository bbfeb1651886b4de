/* What the kinds of finding share. Each `find_` function adds its own, in the order below. */
#pragma once

#include "analysis/findings.h"

typedef struct {
    const Report *report;
    const Profile *profile;
    Attribution *attribution;
    Evidence *unexplained; /* what the threads that are not idle did, and no finding has claimed */
    Amount whole;          /* all that they did */
    uint64_t trials;       /* the snapshots that have any of that */
    GPtrArray *findings;
} Inquiry;

void find_deadlocks(Inquiry *inquiry);
void find_crash(Inquiry *inquiry);        /* for a core, in place of all that follow */
void find_allocations(Inquiry *inquiry);  /* likewise for bytes */
void find_largest_type(Inquiry *inquiry); /* and for a census */
void find_counting(Inquiry *inquiry);
void find_collections(Inquiry *inquiry);
void find_contention(Inquiry *inquiry);
void find_chains(Inquiry *inquiry);
void find_blockages(Inquiry *inquiry);
void find_busy_polling(Inquiry *inquiry);
void find_hotspots(Inquiry *inquiry);
void find_idleness(Inquiry *inquiry);
void suggest_next_step(Inquiry *inquiry);

/* How sure a finding must be. */
enum {
    LEAST_SNAPSHOTS = 3,
};
#define LEAST_LOWER_BOUND 0.05

/* The evidence as a share of `whole`. */
Share inquiry_share(const Inquiry *inquiry, const Evidence *evidence);

/* Whether it takes a tenth of the time, and more than chance could explain. */
bool inquiry_is_large(const Inquiry *inquiry, const Evidence *evidence);

/* Whether one thread, however many others there are, spends half of the run on it. */
bool inquiry_holds_up_a_thread(const Inquiry *inquiry, const Evidence *evidence);

/* Adds a finding, ranked by its share, and returns it. Takes over `text`. */
Finding *inquiry_add(Inquiry *inquiry, const char *kind, const char *title,
                     const Evidence *evidence, GString *text);

/* Keeps later findings from telling of these sightings again. */
void inquiry_claim(Inquiry *inquiry, const Evidence *evidence);

/* KeyFunctions, whose data is the Inquiry: by the line or the function that gets the blame. */
char *key_by_line(const Sample *sample, void *inquiry);
char *key_by_function(const Sample *sample, void *inquiry);

/* And these keep one part. */
char *key_if_running(const Sample *sample, void *unused);
char *key_if_awaiting_work(const Sample *sample, void *unused);

/* The site that most of the evidence is at. */
Site inquiry_usual_site(Inquiry *inquiry, const Evidence *evidence);

/* Appends as "4315 worker is in serve, pool.c:9, via poll: asleep in poll on pipe:[70]". */
void append_sighting(Inquiry *inquiry, GString *text, const Sighting *sighting);
/* Appends `phrase`, and frees it. */
void append_phrase(GString *text, char *phrase);
/* Appends as "82% of the time (70-90%)". */
void append_share(GString *text, Share share);
