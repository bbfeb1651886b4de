/* A core file as a target whose one capture has been taken. */
#pragma once

#include "target/target.h"

typedef struct {
    const char *path;
    const char *program; /* where its executable is now; or NULL */
    const char *sysroot; /* where its file system is now; or NULL */
} CoreRequest;

/* Adds to `notes` (char) what limits it. Returns NULL, with an error, if it cannot be read. */
Target *core_open(const CoreRequest *request, GPtrArray *notes, GError **error);
