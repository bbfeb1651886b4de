/* A value of a simple type, as a programmer would write it. */
#pragma once

#include "symbols/address_space.h"
#include "symbols/parameters.h"

/* Where a string can be read from. */
typedef struct {
    const Task *task;
    AddressSpace *space;
    bool may_read_live; /* the process's memory is still much as it was at the instant */
} StringSource;

/* `bits` are the value's bytes, with anything above them. The caller frees the text. */
char *value_text(const ValueType *type, uint64_t bits, const StringSource *strings);
