#include "runtimes/python/layouts.h"

#include <glib.h>

enum {
    COLUMN_COUNT = 11,
    IN_DEBUG_OFFSETS = 1 << 16,
    MAX_OFFSET = 1 << 20,
    FIRST_WITH_DEBUG_OFFSETS = 13,
    /* The header of _Py_DebugOffsets. */
    DEBUG_MINOR = 10,
    DEBUG_FREE_THREADED = 16,
};

#define DEBUG_COOKIE "xdebugpy"
#define FIELD(name) offsetof(PythonLayout, name)
/* The value is at this position in the process's own _Py_DebugOffsets. */
#define D(position) (IN_DEBUG_OFFSETS | (position))

/* scripts/python-layout prints these rows from CPython's headers. */
static const struct {
    size_t field;
    uint32_t values[COLUMN_COUNT];
} rows[] = {
    // clang-format off
    {FIELD(minor),                 {8, 9, 10, 11, 12, 13, 13, 14, 14, 15, 15}},
    {FIELD(is_free_threaded),      {0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1}},
    {FIELD(interpreters),          {32, 32, 32, 40, 40, D(40), D(40), D(40), D(40), D(40), D(40)}},
    {FIELD(interpreter_next),      {0, 0, 0, 0, 0, D(64), D(64), D(64), D(64), D(64), D(64)}},
    {FIELD(interpreter_threads),   {8, 8, 8, 16, 72, D(72), D(72), D(72), D(72), D(72), D(72)}},
    {FIELD(gil),                   {1152, 352, 352, 360, 384, D(112), D(112), D(120), D(120), D(120), D(120)}},
    {FIELD(gc),                    {344, 616, 616, 648, 112, D(80), D(80), D(88), D(88), D(88), D(88)}},
    {FIELD(gc_collecting),         {200, 200, 200, 200, 200, D(576), D(576), D(656), D(656), D(760), D(760)}},
    {FIELD(gc_statistics),         {128, 128, 128, 128, 128, 128, 128, 120, 120, 104, 104}},
    {FIELD(gc_young_count),        {44, 44, 44, 44, 44, 44, 44, 44, 0, 28, 0}},
    {FIELD(thread_next),           {8, 8, 8, 8, 8, D(168), D(168), D(192), D(192), D(192), D(192)}},
    {FIELD(thread_interpreter),    {16, 16, 16, 16, 16, D(176), D(176), D(200), D(200), D(200), D(200)}},
    {FIELD(thread_id),             {176, 176, 176, 152, 136, D(192), D(192), D(216), D(216), D(240), D(240)}},
    {FIELD(thread_frame),          {24, 24, 24, 0, 0, D(184), D(184), D(208), D(208), D(208), D(208)}},
    {FIELD(thread_cframe),         {0, 0, 48, 56, 56, 0, 0, 0, 0, 0, 0}},
    {FIELD(cframe_previous),       {0, 0, 8, 16, 8, 0, 0, 0, 0, 0, 0}},
    {FIELD(cframe_frame),          {0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0}},
    {FIELD(frame_previous),        {24, 24, 24, 48, 8, D(232), D(232), D(256), D(256), D(320), D(320)}},
    {FIELD(frame_code),            {32, 32, 32, 32, 0, D(240), D(240), D(264), D(264), D(328), D(328)}},
    {FIELD(frame_instruction),     {104, 104, 96, 56, 56, D(248), D(248), D(272), D(272), D(336), D(336)}},
    {FIELD(frame_locals),          {360, 360, 352, 72, 72, D(256), D(256), D(280), D(280), D(344), D(344)}},
    {FIELD(frame_entry_mark),      {0, 0, 0, 68, 70, D(264), D(264), D(288), D(288), D(352), D(352)}},
    {FIELD(frame_bytecode_index),  {0, 0, 0, 0, 0, 0, 0, 0, D(304), 0, D(368)}},
    {FIELD(code_bytecode_copies),  {0, 0, 0, 0, 0, 0, 0, 0, D(392), 0, D(456)}},
    {FIELD(code_file),             {104, 104, 104, 112, 112, D(280), D(280), D(320), D(320), D(384), D(384)}},
    {FIELD(code_name),             {112, 112, 112, 128, 128, D(296), D(296), D(336), D(336), D(400), D(400)}},
    {FIELD(code_lines),            {120, 120, 120, 136, 136, D(304), D(304), D(344), D(344), D(408), D(408)}},
    {FIELD(code_first_line),       {40, 40, 40, 72, 68, D(312), D(312), D(352), D(352), D(416), D(416)}},
    {FIELD(code_argument_count),   {16, 16, 16, 56, 52, D(320), D(320), D(360), D(360), D(424), D(424)}},
    {FIELD(code_local_names),      {72, 72, 72, 96, 96, D(328), D(328), D(368), D(368), D(432), D(432)}},
    {FIELD(code_bytecode),         {48, 48, 48, 184, 192, D(344), D(344), D(384), D(384), D(448), D(448)}},
    {FIELD(object_type),           {8, 8, 8, 8, 8, D(360), D(360), D(408), D(408), D(472), D(472)}},
    {FIELD(type_name),             {24, 24, 24, 24, 24, D(376), D(376), D(424), D(424), D(488), D(488)}},
    {FIELD(type_flags),            {168, 168, 168, 168, 168, D(392), D(392), D(440), D(440), D(504), D(504)}},
    {FIELD(type_dict_offset),      {288, 288, 288, 288, 288, 288, 304, 288, 304, 288, 304}},
    {FIELD(type_cached_keys),      {872, 864, 872, 872, 880, 880, 896, 880, 896, 888, 904}},
    {FIELD(tuple_items),           {24, 24, 24, 24, 24, D(408), D(408), D(456), D(456), D(552), D(552)}},
    {FIELD(bytes_data),            {32, 32, 32, 32, 32, D(528), D(528), D(608), D(608), D(704), D(704)}},
    {FIELD(dict_keys),             {32, 32, 32, 32, 32, D(456), D(456), D(536), D(536), D(632), D(632)}},
    {FIELD(string_state),          {32, 32, 32, 32, 32, D(544), D(544), D(624), D(624), D(720), D(720)}},
    {FIELD(string_kind_shift),     {2, 2, 2, 2, 2, 2, 2, 2, 8, 2, 8}},
    {FIELD(string_ascii_data),     {48, 48, 48, 48, 40, 40, 56, 40, 56, 40, 56}},
    {FIELD(string_wide_data),      {72, 72, 72, 72, 56, 56, 72, 56, 72, 56, 72}},
    // clang-format on
};

static bool fill(PythonLayout *layout, unsigned column, Bytes runtime)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        uint64_t value = rows[i].values[column];
        if (value & IN_DEBUG_OFFSETS)
            value = bytes_u64(runtime, value - IN_DEBUG_OFFSETS);
        if (value > MAX_OFFSET)
            return false;
        G_STRUCT_MEMBER(uint32_t, layout, rows[i].field) = (uint32_t)value;
    }
    return layout->object_type != 0;
}

bool python_layout_find(unsigned minor, Bytes runtime, PythonLayout *layout)
{
    bool is_free_threaded = false;
    if (minor >= FIRST_WITH_DEBUG_OFFSETS) {
        if (!bytes_match(runtime, 0, DEBUG_COOKIE, strlen(DEBUG_COOKIE)) ||
            bytes_u8(runtime, DEBUG_MINOR) != minor || runtime.size < DEBUG_OFFSETS_SIZE)
            return false;
        is_free_threaded = bytes_u64(runtime, DEBUG_FREE_THREADED) != 0;
    }
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        if (rows[0].values[column] == minor && rows[1].values[column] == is_free_threaded)
            return fill(layout, column, runtime);
    return false;
}
