#include "heap/heap.h"

#include <inttypes.h>

#include "heap/walker.h"

struct Heap {
    const WalkerClass *class;
    void *walker;
    Process *process;
};

Heap *heap_open(Runtimes *runtimes, GError **error)
{
    static const WalkerClass *const classes[] = {&sgen_walker, &glibc_walker};
    Heap heap = {.process = runtimes_host(runtimes)->process};
    GError *refusal = NULL;
    for (size_t i = 0; !heap.walker && !refusal && i < G_N_ELEMENTS(classes); i++) {
        heap.class = classes[i];
        heap.walker = heap.class->open(runtimes, &refusal);
    }
    if (refusal)
        g_propagate_error(error, refusal);
    return heap.walker ? g_memdup2(&heap, sizeof heap) : NULL;
}

void heap_free(Heap *heap)
{
    heap->class->free(heap->walker);
    g_free(heap);
}

bool heap_is_allocator_code(const Heap *heap, uint64_t pc)
{
    return heap->class->is_allocator_code(heap->walker, pc);
}

WalkResult heap_walk(Heap *heap, HeapVisitor visitor, Walk *walk)
{
    g_autoptr(Reader) reader = reader_new(process_live_tid(heap->process));
    return heap->class->walk(heap->walker, reader, visitor, walk);
}

char *heap_type_name(const Heap *heap, uint64_t type)
{
    return heap->class->type_name(heap->walker, type);
}

WalkResult walk_fail(Walk *walk, const char *what, uint64_t address)
{
    g_free(walk->failure);
    walk->failure =
        g_strdup_printf("is corrupt: %s at 0x%" PRIx64 " makes no sense\n"
                        "Something may have written past an object, or to a freed one. Run the "
                        "program under AddressSanitizer or valgrind.",
                        what, address);
    return WALK_FAILED;
}
