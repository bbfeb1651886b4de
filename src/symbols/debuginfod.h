/* The debuginfod client, which fetches debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "symbols/module.h"

typedef struct {
    int64_t timeout_ns; /* for all the files together */
    int stop_fd;        /* fetching ends when this is readable; may be -1 */
    /* If not NULL, called periodically during a download. `total` is 0 until the size is known. */
    void (*on_progress)(const char *module, long bytes, long total);
} FetchOptions;

/* Whether DEBUGINFOD_URLS is set. */
bool debuginfod_is_wanted(void);

/*
 * Fetches the debug files that `modules` lack, if DEBUGINFOD_URLS is set. Returns a message about
 * what went wrong, which the caller frees, or NULL. A file that no server has is not an error.
 */
char *debuginfod_complete(const GPtrArray *modules, const FetchOptions *options);
