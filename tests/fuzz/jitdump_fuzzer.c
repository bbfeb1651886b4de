/* A jitdump file, read in two pieces as when the JIT is still writing it. */
#include "fuzz/fuzz.h"
#include "runtimes/perf_map/code_map.h"

void fuzz(Bytes input)
{
    RuntimeHost *host = fuzz_host_new();
    CodeMap map = code_map_new(host);
    size_t used = code_map_read_jitdump(&map, bytes_slice(input, 0, input.size / 2));
    used += code_map_read_jitdump(&map, bytes_after(input, used));
    g_assert(used <= input.size);
    for (unsigned i = 0; i < host->code_list->len; i++) {
        Range range = ((const ManagedCode *)host->code_list->pdata[i])->range;
        fuzz_check_code(code_map_find(&map, range.start), range.start);
        fuzz_check_code(code_map_find(&map, range.end), range.end);
    }
    code_map_clear(&map);
    fuzz_host_free(host);
}
