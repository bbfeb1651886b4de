/* Decoders of the tables by which V8 maps code to source. They need no process. */
#pragma once

#include "base/bytes.h"

enum {
    MAX_TRANSLATED_FRAMES = 32,
    FUNCTION_ENTRY_OFFSET = -1, /* the bytecode offset of a function that is being entered */
};

/* How one version encodes them. */
typedef struct {
    bool has_position_flags;
    const char *operand_counts; /* a digit for each opcode of a translation; NULL without Maglev */
    unsigned begin_opcode;      /* the first of two */
    unsigned safepoint_count;   /* the offset of the count in Maglev's safepoint table */
    Bytes bytecode_sizes;       /* three rows, for each width of operands; may be empty */
} TableFormat;

/* A SourcePosition. Each member is -1 if there is none. */
typedef struct {
    int64_t offset;   /* in the script */
    int64_t inlining; /* an index in the code's inlining positions */
} SourcePosition;

SourcePosition source_position_decode(uint64_t raw);

/* The last position of a SourcePositionTable at or before `offset`, or else its first. */
SourcePosition v8_find_position(const TableFormat *format, Bytes table, int64_t offset);

/* Sets `offset` to that of the bytecode for which Sparkplug made the code that ends at `pc`. */
bool v8_find_baseline_offset(const TableFormat *format, Bytes table, Bytes bytecode, uint64_t pc,
                             int64_t *offset);

/*
 * The deoptimization index of Maglev's call that returns to `pc`, for which `is_exact` is set, or
 * else of a call near it; -1 if there is none.
 */
int64_t v8_find_maglev_call(const TableFormat *format, Bytes table, uint64_t pc, bool *is_exact);

typedef struct {
    int64_t literal; /* the index of its SharedFunctionInfo */
    int64_t offset;  /* in its bytecode */
} TranslatedFrame;

/* Gets the JavaScript frames of the translation at `start`, outermost first. Returns how many. */
unsigned v8_translate(const TableFormat *format, Bytes translations, uint64_t start,
                      TranslatedFrame frames[MAX_TRANSLATED_FRAMES]);
