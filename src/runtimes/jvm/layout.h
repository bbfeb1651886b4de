/*
 * A JvmLayout says where HotSpot keeps what stackshot reads: offsets in its structures, and the
 * addresses of its static variables. Where versions differ in kind, layout.c lists which have what.
 */
#pragma once

#include "runtimes/jvm/vm_structs.h"

#define JVM_VERSIONS "8, 11, 17, 21 and 25"

typedef struct {
    unsigned version; /* as 17 */
    struct {
        uint64_t heaps, call_stub_return, interpreter, threads, thread_count, collected_heap;
        uint64_t oop_base, oop_shift, class_base, class_shift, mirror_class_offset, counters;
    } statics;
    struct {
        uint64_t table, count, size, name, address;
    } flag;
    struct {
        uint64_t memory, segment_map, segment_shift, low, low_boundary, high_boundary;
        uint64_t array_length, array_data, block_size, block_used;
    } code_heap;
    struct {
        uint64_t name, size, frame_size, frame_complete, code, mutable_data, relocation_size;
    } blob;
    struct {
        uint64_t method, compile_id, verified_entry, osr_entry, deopt, deopt_handle;
        uint64_t original_pc, scopes, pcs, pcs_end, metadata, immutable_data;
    } nmethod;
    struct {
        uint64_t buffer, end, header_size, size, description;
    } codelet;
    struct {
        uint64_t constant_part, access, size, pool, flags, code_size, name;
    } method;
    struct {
        uint64_t size, holder, length, source_file, symbol_length, symbol_text;
    } pool;
    struct {
        uint64_t name, super, subclass, sibling, pool, source_file, fields, field_count, state,
            initializer;
    } klass;
    struct {
        uint64_t next, list_length, list_data, os_thread, tid, object, anchor, stack_base;
        uint64_t stack_size, pending_monitor, waiting_monitor, owner_id, lock_stack,
            lock_stack_base;
    } thread;
    struct {
        uint64_t object, owner, stack_locker;
    } monitor;
    struct {
        uint64_t is_collecting, collections;
    } heap;
} JvmLayout;

/* Returns false unless the tables have all that a JVM of `layout->version` should have. */
bool jvm_layout_find(const VmStructs *structs, JvmLayout *layout);
