#include "runtimes/jvm/layout.h"

#define AT(member) offsetof(JvmLayout, member)

typedef struct {
    size_t offset;
    const char *names;    /* for vm_structs_find */
    unsigned first, last; /* the versions that have it; 0 for no limit */
} Row;

static const Row rows[] = {
    {AT(statics.heaps), "CodeCache::_heaps CodeCache::_heap", 0, 0},
    {AT(statics.call_stub_return), "StubRoutines::_call_stub_return_address", 0, 0},
    {AT(statics.interpreter), "AbstractInterpreter::_code", 0, 0},
    {AT(statics.threads), "Threads::_thread_list ThreadsSMRSupport::_java_thread_list", 0, 0},
    {AT(statics.thread_count), "Threads::_number_of_threads", 0, 0},
    {AT(statics.collected_heap), "Universe::_collectedHeap", 0, 0},
    {AT(statics.oop_base),
     "CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base", 0, 0},
    {AT(statics.oop_shift),
     "CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift", 0,
     0},
    {AT(statics.class_base),
     "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base "
     "Universe::_narrow_klass._base",
     0, 0},
    {AT(statics.class_shift),
     "CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift "
     "Universe::_narrow_klass._shift",
     0, 0},
    {AT(statics.mirror_class_offset), "java_lang_Class::_klass_offset", 0, 0},
    {AT(statics.counters), "PerfMemory::_prologue", 0, 0},

    {AT(flag.table), "JVMFlag::flags Flag::flags", 0, 0},
    {AT(flag.count), "JVMFlag::numFlags Flag::numFlags", 0, 0},
    {AT(flag.size), "JVMFlag Flag", 0, 0},
    {AT(flag.name), "JVMFlag::_name Flag::_name", 0, 0},
    {AT(flag.address), "JVMFlag::_addr Flag::_addr", 0, 0},

    {AT(code_heap.memory), "CodeHeap::_memory", 0, 0},
    {AT(code_heap.segment_map), "CodeHeap::_segmap", 0, 0},
    {AT(code_heap.segment_shift), "CodeHeap::_log2_segment_size", 0, 0},
    {AT(code_heap.low), "VirtualSpace::_low", 0, 0},
    {AT(code_heap.low_boundary), "VirtualSpace::_low_boundary", 0, 0},
    {AT(code_heap.high_boundary), "VirtualSpace::_high_boundary", 0, 0},
    {AT(code_heap.array_length), "GrowableArrayBase::_len GenericGrowableArray::_len", 0, 0},
    {AT(code_heap.array_data), "GrowableArray<int>::_data", 0, 0},
    {AT(code_heap.block_size), "HeapBlock", 0, 0},
    {AT(code_heap.block_used), "HeapBlock::Header::_used", 0, 0},

    {AT(blob.name), "CodeBlob::_name", 0, 0},
    {AT(blob.size), "CodeBlob::_size", 0, 0},
    {AT(blob.frame_size), "CodeBlob::_frame_size", 0, 0},
    {AT(blob.frame_complete), "CodeBlob::_frame_complete_offset", 0, 0},
    {AT(blob.code), "CodeBlob::_code_begin CodeBlob::_code_offset", 0, 0},
    {AT(blob.mutable_data), "CodeBlob::_mutable_data", 25, 0},
    {AT(blob.relocation_size), "CodeBlob::_relocation_size", 25, 0},

    {AT(nmethod.method), "nmethod::_method CompiledMethod::_method", 0, 0},
    {AT(nmethod.compile_id), "nmethod::_compile_id", 0, 0},
    {AT(nmethod.verified_entry), "nmethod::_verified_entry_point nmethod::_verified_entry_offset",
     0, 0},
    {AT(nmethod.osr_entry), "nmethod::_osr_entry_point", 0, 0},
    {AT(nmethod.deopt),
     "nmethod::_deoptimize_offset CompiledMethod::_deopt_handler_begin "
     "nmethod::_deopt_handler_offset",
     0, 0},
    {AT(nmethod.deopt_handle),
     "nmethod::_deoptimize_mh_offset CompiledMethod::_deopt_mh_handler_begin "
     "nmethod::_deopt_mh_handler_offset",
     0, 0},
    {AT(nmethod.original_pc), "nmethod::_orig_pc_offset", 0, 0},
    {AT(nmethod.scopes), "nmethod::_scopes_data_offset CompiledMethod::_scopes_data_begin", 0, 0},
    {AT(nmethod.pcs), "nmethod::_scopes_pcs_offset", 0, 0},
    {AT(nmethod.pcs_end), "nmethod::_dependencies_offset nmethod::_scopes_data_offset", 0, 0},
    {AT(nmethod.metadata), "nmethod::_metadata_offset", 0, 21},
    {AT(nmethod.immutable_data), "nmethod::_immutable_data", 25, 0},

    {AT(codelet.buffer), "StubQueue::_stub_buffer", 0, 0},
    {AT(codelet.end), "StubQueue::_queue_end", 0, 0},
    {AT(codelet.header_size), "InterpreterCodelet", 0, 0},
    {AT(codelet.size), "InterpreterCodelet::_size", 0, 0},
    {AT(codelet.description), "InterpreterCodelet::_description", 0, 0},

    {AT(method.constant_part), "Method::_constMethod", 0, 0},
    {AT(method.access), "Method::_access_flags", 0, 0},
    {AT(method.size), "ConstMethod", 0, 0},
    {AT(method.pool), "ConstMethod::_constants", 0, 0},
    {AT(method.flags), "ConstMethod::_flags ConstMethod::_flags._flags", 0, 0},
    {AT(method.code_size), "ConstMethod::_code_size", 0, 0},
    {AT(method.name), "ConstMethod::_name_index", 0, 0},

    {AT(pool.size), "ConstantPool", 0, 0},
    {AT(pool.holder), "ConstantPool::_pool_holder", 0, 0},
    {AT(pool.length), "ConstantPool::_length", 0, 0},
    {AT(pool.source_file), "ConstantPool::_source_file_name_index", 17, 0},
    {AT(pool.symbol_length), "Symbol::_length", 0, 0},
    {AT(pool.symbol_text), "Symbol::_body", 0, 0},

    {AT(klass.name), "Klass::_name", 0, 0},
    {AT(klass.super), "Klass::_super", 0, 0},
    {AT(klass.subclass), "Klass::_subklass", 0, 0},
    {AT(klass.sibling), "Klass::_next_sibling", 0, 0},
    {AT(klass.pool), "InstanceKlass::_constants", 0, 0},
    {AT(klass.source_file), "InstanceKlass::_source_file_name_index", 0, 11},
    {AT(klass.fields), "InstanceKlass::_fields InstanceKlass::_fieldinfo_stream", 0, 0},
    {AT(klass.field_count), "InstanceKlass::_java_fields_count", 0, 17},
    {AT(klass.state), "InstanceKlass::_init_state", 0, 0},
    {AT(klass.initializer), "InstanceKlass::_init_thread", 0, 0},

    {AT(thread.next), "JavaThread::_next", 0, 11},
    {AT(thread.list_length), "ThreadsList::_length", 17, 0},
    {AT(thread.list_data), "ThreadsList::_threads", 17, 0},
    {AT(thread.os_thread), "JavaThread::_osthread Thread::_osthread", 0, 0},
    {AT(thread.tid), "OSThread::_thread_id", 0, 0},
    {AT(thread.object), "JavaThread::_threadObj", 0, 0},
    {AT(thread.anchor), "JavaThread::_anchor", 0, 0},
    {AT(thread.stack_base), "JavaThread::_stack_base", 0, 0},
    {AT(thread.stack_size), "JavaThread::_stack_size", 0, 0},
    {AT(thread.pending_monitor),
     "JavaThread::_current_pending_monitor Thread::_current_pending_monitor", 0, 0},
    {AT(thread.waiting_monitor),
     "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor", 0, 0},
    {AT(thread.owner_id), "JavaThread::_monitor_owner_id", 25, 0},
    {AT(thread.lock_stack), "JavaThread::_lock_stack", 21, 0},
    {AT(thread.lock_stack_base), "LockStack::_base[0]", 21, 0},

    {AT(monitor.object), "ObjectMonitor::_object", 0, 0},
    {AT(monitor.owner), "ObjectMonitor::_owner", 0, 0},
    {AT(monitor.stack_locker), "ObjectMonitor::_stack_locker", 25, 0},

    {AT(heap.is_collecting), "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active", 0, 0},
    {AT(heap.collections), "CollectedHeap::_total_collections", 0, 0},
};

bool jvm_layout_find(const VmStructs *structs, JvmLayout *layout)
{
    unsigned version = layout->version;
    if (version != 8 && version != 11 && version != 17 && version != 21 && version != 25)
        return false;
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (version >= row->first && (!row->last || version <= row->last) &&
            !vm_structs_find(structs, row->names, (uint64_t *)((char *)layout + row->offset)))
            return false;
    return true;
}
