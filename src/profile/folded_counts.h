/* What the numbers of folded stacks count, which a file does not say. */
#pragma once

#include "profile/profile.h"

/* The lines of the files that have been read already. */
typedef struct {
    unsigned lines;
    bool are_weights; /* their numbers are not samples */
} FoldedCounts;

/* Gives the snapshots their lines' numbers as weights again, so that more lines can be added. */
FoldedCounts folded_counts_restore(Profile *profile);

/*
 * Sets the profile's unit and period, after a file's lines have been added. Multiples of one large
 * period become samples. Other large numbers, in any one file, give UNIT_WEIGHT.
 */
void folded_counts_interpret(Profile *profile, FoldedCounts earlier);
