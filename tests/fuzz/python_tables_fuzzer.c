/* CPython's three forms of line table, and its _Py_DebugOffsets. */
#include "fuzz/fuzz.h"
#include "runtimes/python/layouts.h"
#include "runtimes/python/line_table.h"

void fuzz(Bytes input)
{
    for (unsigned minor = FIRST_PYTHON_MINOR; minor <= LAST_PYTHON_MINOR; minor++) {
        PythonLayout layout;
        if (python_layout_find(minor, input, &layout))
            g_assert(layout.minor == minor);
        int32_t first_line = (int32_t)bytes_u32(input, 0);
        g_assert(python_line_at(minor, input, first_line, bytes_int(input, 4, 2)) <= INT32_MAX);
    }
}
