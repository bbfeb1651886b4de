/*
 * Attribution chooses the frame that gets the blame for a sample. Time in a library is charged to
 * the line of the user's own code that called the library.
 */
#pragma once

#include "profile/profile.h"

/* A call site: a frame, and what it is calling. */
typedef struct {
    const Frame *frame; /* NULL if there is no stack */
    const char *via;    /* the function that `frame` is calling; NULL if none has a name */
} Site;

typedef struct Attribution Attribution;

/*
 * `library`, which may be NULL, matches more functions, source files or modules to treat as library
 * code. It must outlive the result.
 */
Attribution *attribution_new(GRegex *library);
void attribution_free(Attribution *attribution);

/* Whether the frame is in the program itself, and not in a library or a runtime. */
bool frame_is_users(Attribution *attribution, const Frame *frame);

/*
 * Returns a new array of the sample's frames (Site) that are the user's own code, innermost first.
 * Only frames of the best kind on the stack are kept: managed code, then frames with lines, with
 * names and without, then libraries, the standard library, and last the language's runtime.
 */
GArray *user_sites(Attribution *attribution, const Sample *sample);

/* The innermost of user_sites; but the outermost if the stack has only the runtime's frames. */
Site blamed_site(Attribution *attribution, const Sample *sample);

/* Whether the frame is the main function of a program in C, C++, Go, Rust or C#. */
bool frame_is_main(const Frame *frame);

/* Keys that are equal for the frames of one function, or of one line. The caller frees them. */
char *function_key(const Frame *frame);
char *line_key(const Frame *frame);
