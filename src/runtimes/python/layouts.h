/* Where each version of CPython keeps what stackshot reads, on a 64-bit CPU. */
#pragma once

#include "base/bytes.h"

enum {
    FIRST_PYTHON_MINOR = 8,
    LAST_PYTHON_MINOR = 15,
    /* Enough of the start of _PyRuntime for python_layout_find. */
    DEBUG_OFFSETS_SIZE = 1024,
};

/* All but the first two are offsets, in the structure that their name begins with. */
typedef struct {
    uint32_t minor, is_free_threaded;
    uint32_t interpreters; /* in _PyRuntime */
    uint32_t interpreter_next, interpreter_threads;
    uint32_t gil; /* to 3.11 the GIL is in _PyRuntime; later an interpreter points to it */
    uint32_t gc;  /* in _PyRuntime in 3.8, and later in an interpreter */
    uint32_t gc_collecting, gc_statistics, gc_young_count;
    uint32_t thread_next, thread_interpreter, thread_id;
    uint32_t thread_frame; /* 0 in 3.11 and 3.12, where the cframe has it */
    /* From 3.10 to 3.12, each call of the evaluator has a cframe on the native stack. */
    uint32_t thread_cframe, cframe_previous, cframe_frame;
    uint32_t frame_previous, frame_code, frame_instruction, frame_locals;
    uint32_t frame_entry_mark; /* the byte `is_entry` in 3.11, and later `owner` */
    /* Without the GIL, from 3.14, each thread has its own copy of the bytecode. */
    uint32_t frame_bytecode_index, code_bytecode_copies;
    uint32_t code_file, code_name, code_lines, code_first_line, code_argument_count;
    uint32_t code_local_names;
    uint32_t code_bytecode; /* a pointer to a bytes object to 3.10, and later the bytecode itself */
    uint32_t object_type;
    uint32_t type_name, type_flags, type_dict_offset, type_cached_keys;
    uint32_t tuple_items, bytes_data, dict_keys;
    uint32_t string_state, string_kind_shift, string_ascii_data, string_wide_data;
} PythonLayout;

/*
 * Gets the layout of CPython 3.`minor`. From 3.13 most of it comes from `runtime`, the start of
 * _PyRuntime. Returns false if the version is unknown, or `runtime` makes no sense for it.
 */
bool python_layout_find(unsigned minor, Bytes runtime, PythonLayout *layout);

/* The size of the header that all objects have. A variable-sized one has its length next. */
static inline uint32_t python_header_size(const PythonLayout *layout)
{
    return layout->object_type + (uint32_t)sizeof(uint64_t);
}
