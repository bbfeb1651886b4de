/* A core file's program headers and notes. The files that it names are not opened. */
#include "core/core_file.h"
#include "fuzz/fuzz.h"
#include "process/dump.h"

void fuzz(Bytes input)
{
    g_autoptr(CoreFile) core = core_file_open(fuzz_file(input), NULL);
    if (!core)
        return;
    g_assert(core->threads->len > 0 && strlen(core->name) < sizeof core->name);
    for (unsigned i = 0; i < core->threads->len; i++) {
        Registers registers;
        Syscall call;
        long result;
        uint8_t stack[256];
        core->arch->read_regset(&g_array_index(core->threads, CoreThread, i).regset, &registers,
                                &call, &result);
        memory_dump_read(core->memory, registers.value[core->arch->sp], stack, sizeof stack);
    }
    for (unsigned i = 0; i < core->memory->segments->len; i++) {
        const DumpSegment *segment = &g_array_index(core->memory->segments, DumpSegment, i);
        g_assert(segment->present == 0 || bytes_has(input, segment->offset, segment->present));
    }
}
