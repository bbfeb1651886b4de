#include "runtimes/jvm/vm_functions.h"

/* Patterns for mangled names. */
static const struct {
    const char *glob;
    VmActivity activity;
} functions[] = {
    {"_ZN8VMThread18evaluate_operation*", VM_AT_SAFEPOINT},
    {"_ZN12VM_Operation8evaluate*", VM_AT_SAFEPOINT},
    {"_ZN20SafepointSynchronize5begin*", VM_AT_SAFEPOINT},
    {"_ZN20SafepointSynchronize3end*", VM_AT_SAFEPOINT},
    {"_ZN*VM_Handshake*4doit*", VM_HANDSHAKE},
    {"_ZN*VM_*Collect*4doit*", VM_COLLECTS},
    {"_ZN*VM_Parallel*4doit*", VM_COLLECTS},
    {"_ZN*VM_G1*4doit*", VM_COLLECTS},
    {"_ZN*VM_C??_*4doit*", VM_COLLECTS},
    {"_ZN*VM_Shenandoah*4doit*", VM_COLLECTS},
    {"_ZN*VM_?Operation4doit*", VM_COLLECTS},
    {"_ZN*G1ConcurrentMark*", VM_COLLECTS},
    {"_ZN*do_collection_pause_at_safepoint*", VM_COLLECTS_YOUNG},
    {"_ZN*G1YoungCollector*", VM_COLLECTS_YOUNG},
    {"_ZN*PSScavenge*invoke*", VM_COLLECTS_YOUNG},
    {"_ZN*NewGeneration7collect*", VM_COLLECTS_YOUNG},
    {"_ZN*G1FullCollector*", VM_COLLECTS_OLD},
    {"_ZN*MarkSweep*invoke*", VM_COLLECTS_OLD},
    {"_ZN*PSParallelCompact*invoke*", VM_COLLECTS_OLD},
    {"_ZN*SerialFullGC*", VM_COLLECTS_OLD},
    {"_ZN20SafepointSynchronize5block*", VM_AWAITS_SAFEPOINT_END},
    {"_ZN18SafepointMechanism*", VM_AWAITS_SAFEPOINT_END},
    {"_ZN8VMThread7execute*", VM_AWAITS_SAFEPOINT_END},
    {"*MemAllocator*", VM_AWAITS_MEMORY},
    {"_ZN*mem_allocate*", VM_AWAITS_MEMORY},
    {"_ZN*Heap*attempt_allocation*", VM_AWAITS_MEMORY},
    {"_ZN*Heap*allocate_new_tlab*", VM_AWAITS_MEMORY},
    {"JVM_GC*", VM_AWAITS_MEMORY},
    {"_ZN13InstanceKlass15initialize_impl*", VM_INITIALIZES_CLASS},
};

static unsigned activities_at(Jvm *jvm, uint64_t address)
{
    void *known;
    if (g_hash_table_lookup_extended(jvm->vm_functions, GSIZE_TO_POINTER(address), NULL, &known))
        return GPOINTER_TO_UINT(known);
    const Symbol *symbol = module_symbol_at(jvm->library.module, address);
    unsigned activities = 0;
    for (size_t i = 0; symbol && i < G_N_ELEMENTS(functions); i++)
        if (g_pattern_match_simple(functions[i].glob, symbol->name))
            activities |= functions[i].activity;
    g_hash_table_insert(jvm->vm_functions, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(activities));
    return activities;
}

unsigned jvm_activities(Jvm *jvm, const GArray *frames)
{
    unsigned activities = 0;
    for (unsigned i = 0; i < frames->len; i++) {
        const RuntimeFrame *frame = &g_array_index(frames, RuntimeFrame, i);
        if (frame->code)
            break;
        if (frame->module == jvm->library.module)
            activities |= activities_at(jvm, frame->module_address);
    }
    return activities;
}
