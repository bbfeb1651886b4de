/* Go's pclntab. */
#include "fuzz/fuzz.h"
#include "runtimes/go/go_table.h"

enum {
    TEXT_START = 0x401000,
    MAX_LOOKUPS = 32,
};

void fuzz(Bytes input)
{
    if (!go_table_is_supported(input, 4) && !go_table_is_supported(input, 8))
        return;
    RuntimeHost *host = fuzz_host_new();
    GoTable *go = go_table_new(host, input, input, "/program", TEXT_START);
    /* Goes from each function to the next, and across gaps in steps that double. */
    uint64_t address = TEXT_START;
    for (unsigned i = 0; i < MAX_LOOKUPS; i++) {
        const ManagedCode *code = go_table_find(go, address);
        fuzz_check_code(code, address);
        go_table_frame_size(go, address);
        address = code ? code->range.end : address + (UINT64_C(1) << i);
    }
    go_table_look_up(go, "runtime.malg");
    go_table_free(go);
    fuzz_host_free(host);
}
