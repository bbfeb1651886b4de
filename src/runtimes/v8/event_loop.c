#include "runtimes/v8/event_loop.h"

enum {
    LOOP_TIME = 544, /* in uv_loop_t, whose layout is fixed for libuv 1. Each turn sets it. */
    MAX_INSTRUCTIONS = 8,
    RIP_RELATIVE_MASK = 0xc7,
    RIP_RELATIVE = 5,
};

/* uv_default_loop begins by looking at its static pointer, with a mov or a cmp. */
static uint64_t find_loop_pointer(const V8 *v8)
{
    Placement place = runtime_find_module(v8->host, "libuv.so*");
    place = place.module ? place : v8->place;
    const Symbol *symbol =
        symbol_table_find_name(module_functions(place.module), "uv_default_loop");
    Bytes code =
        symbol ? elf_file_bytes(module_file(place.module), symbol->range.start, symbol->range.end)
               : (Bytes){0};
    for (unsigned i = 0, size; i < MAX_INSTRUCTIONS && (size = arch_x86_64.instruction_size(code));
         i++, code = bytes_after(code, size))
        if ((bytes_u8(code, 0) & ~4) == 0x48 &&
            (bytes_u8(code, 1) == 0x8b || bytes_u8(code, 1) == 0x83) &&
            (bytes_u8(code, 2) & RIP_RELATIVE_MASK) == RIP_RELATIVE)
            return place.bias + code.address + size + (uint64_t)bytes_int(code, 3, sizeof(int32_t));
    return 0;
}

bool v8_loop_is_in_same_turn(V8 *v8)
{
    if (!v8->event_loop.was_sought)
        v8->event_loop.pointer = find_loop_pointer(v8);
    v8->event_loop.was_sought = true;
    uint64_t loop = read_cache_word(v8->memory, v8->event_loop.pointer),
             before = v8->event_loop.time;
    v8->event_loop.time = loop ? read_cache_word(v8->memory, loop + LOOP_TIME) : 0;
    return before && before == v8->event_loop.time;
}
