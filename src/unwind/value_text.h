/* value_text formats the value of a scalar or a C string as a programmer would write it. */
#pragma once

#include "symbols/address_space.h"
#include "symbols/parameters.h"

/* Where a string can be read from. */
typedef struct {
    const Task *task;
    AddressSpace *space;
    bool may_read_live; /* the capture is recent enough to read the process's live memory */
} StringSource;

/* The value is the low `type->size` bytes of `bits`. The caller frees the text. */
char *value_text(const ValueType *type, uint64_t bits, const StringSource *strings);
