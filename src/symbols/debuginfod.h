/* Fetching debug files from the servers that DEBUGINFOD_URLS names. */
#pragma once

#include "symbols/module.h"

typedef struct {
    int64_t timeout_ns; /* for all the files together */
    int stop_fd;        /* fetching ends when this is readable; may be -1 */
    /* If not NULL, called now and then. `total` is 0 until it is known. */
    void (*on_progress)(const char *module, long bytes, long total);
} FetchOptions;

/* Whether DEBUGINFOD_URLS is set. */
bool debuginfod_is_wanted(void);

/*
 * Gives each of `modules` the debug files that it lacks, if DEBUGINFOD_URLS is set. Returns a
 * sentence on what went wrong, for the caller to free; NULL if the servers only lacked some.
 */
char *debuginfod_complete(const GPtrArray *modules, const FetchOptions *options);
