/* Charging time in libraries and helpers to the line of the user's own code that asked for it. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Frame *frame; /* NULL if there is no stack */
    const char *via;    /* the function that it is calling; NULL if there is none with a name */
} Site;

typedef struct Attribution Attribution;

/* `library`, which may be NULL, marks more functions, files or modules as helpers. */
Attribution *attribution_new(GRegex *library);
void attribution_free(Attribution *attribution);

/*
 * Returns a new array of the sample's own frames (Site), innermost first. Those with lines crowd
 * out those without. A stack with none of the user's code gives the next best that it has.
 */
GArray *own_sites(Attribution *attribution, const Sample *sample);

/* The innermost of those. */
Site blamed_site(Attribution *attribution, const Sample *sample);

/* Keys that are equal for the frames of one function, or of one line. The caller frees them. */
char *function_key(const Frame *frame);
char *line_key(const Frame *frame);
