/*
 * Stacks as a reader sees them. Two that differ only in addresses, such as two instructions of
 * one line, are one trail; and trails share their outer parts.
 */
#pragma once

#include "profile/profile.h"

typedef struct Trail {
    const Frame *frame; /* NULL only at the outer end, which holds `end` */
    struct Trail *caller;
    StackEnd end;
    unsigned length;
    /* Kept for whoever prints trails; 0 for none. */
    unsigned label;  /* it was printed whole under this label */
    unsigned within; /* it was printed as the outer part of this label's trail */
} Trail;

typedef struct Trails Trails;

Trails *trails_new(void);
void trails_free(Trails *trails);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trails, trails_free)

/* The trail of the sample's essential frames. `trails` owns it. */
Trail *trails_get(Trails *trails, const Sample *sample);

/* Whether two frames would be printed alike. */
bool frames_read_alike(const Frame *a, const Frame *b);

/* The innermost of the program's own frames, to stand for the whole; NULL if it has no frames. */
const Frame *trail_reminder(const Trail *trail);
