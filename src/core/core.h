/* A core file presented as a Target, whose tasks hold their threads' state as after a capture. */
#pragma once

#include "process/target.h"

typedef struct {
    const char *path;
    const char *program; /* the path of the executable on this machine; or NULL */
    const char *sysroot; /* the directory that stands for the process's /; or NULL */
} CoreRequest;

/*
 * Opens the core, sets `crash`, and adds to `notes` (char) a sentence for each thing that the core
 * lacks. Returns NULL, with an error, if the core cannot be read.
 */
Target *core_open(const CoreRequest *request, GPtrArray *notes, Crash *crash, GError **error);
