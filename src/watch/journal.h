/* A Journal writes the entries of `stackshot watch`, and keeps the recordings that go with them. */
#pragma once

#include "output/format.h"

typedef struct {
    FILE *file;
    bool is_json;
    Style style;
    const char *directory; /* for recordings; NULL if none are kept */
    int64_t max_bytes;     /* of all the recordings of watch in it */
    int64_t start_ns;      /* when watching began, on the monotonic clock */
} Journal;

typedef struct {
    const char *kind; /* "stall", "hang", "deadlock" or "ended" */
    const char *title;
    const char *text;
    const char *cause; /* of a stall; for "ended", the kind of what has ended; or NULL */
    pid_t pid, tid;
    int64_t start_ns;    /* on the monotonic clock */
    int64_t duration_ns; /* so far, if it `is_ongoing` */
    bool is_ongoing;
    const char *recording; /* a path; or NULL */
} Entry;

/* Writes and flushes the entry. Returns false if the file cannot be written. */
bool journal_write(const Journal *journal, const Entry *entry);

/*
 * Saves the report's profile, and deletes the oldest recordings until the rest fit the limit.
 * Returns the new path; NULL, with an error, if it is not kept.
 */
char *journal_save(const Journal *journal, const Report *report, GError **error);
