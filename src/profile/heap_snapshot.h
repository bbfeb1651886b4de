/*
 * A heap snapshot is the count and bytes of a heap's live objects, by type. It is stored as a
 * profile, so that every format can show it: each type is one Snapshot of a single thread, whose
 * stack is the type's name.
 */
#pragma once

#include "profile/profile.h"

/* Makes `profile` a heap snapshot, if it is not one yet, and adds a type to it. */
void heap_snapshot_add_type(Profile *profile, const char *name, int64_t count, int64_t bytes);

/*
 * Adds the untrusted output of `stackshot heap -f json`. Returns NULL, or a new error message to
 * print after the file's name.
 */
char *heap_snapshot_read_json(Profile *profile, const char *text, size_t size);
