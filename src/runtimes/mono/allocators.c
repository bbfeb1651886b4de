#include "runtimes/mono/allocators.h"

bool mono_is_allocator(const ManagedCode *method, MonoAllocator kind)
{
    static const char *const prefixes[] = {
        [MONO_ALLOCATES_OBJECT] = "(wrapper alloc) System.Object:AllocSmall(",
        [MONO_ALLOCATES_ARRAY] = "(wrapper alloc) System.Object:AllocVector(",
        [MONO_ALLOCATES_STRING] = "(wrapper alloc) System.Object:AllocString(",
    };
    return g_str_has_prefix(method->name, prefixes[kind]);
}

uint64_t mono_native_allocator(const Mono *mono)
{
    return mono_function(mono, "sgen_try_alloc_obj_nolock");
}

uint64_t mono_allocation_size(const Mono *mono, MonoAllocator kind, uint64_t vtable,
                              uint64_t length)
{
    uint64_t size = length;
    if (kind == MONO_ALLOCATES_STRING)
        size = mono_string_size(length);
    if (kind == MONO_ALLOCATES_ARRAY)
        size = MONO_ARRAY_HEADER +
               length * runtime_read(mono->host, mono_word(mono, vtable) + mono->layout.class_sizes,
                                     sizeof(uint32_t));
    return mono_aligned_size(size);
}
