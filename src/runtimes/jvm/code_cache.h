/* HotSpot's code cache holds all the machine code that it generates, in pieces called blobs. */
#pragma once

#include "runtimes/jvm/jvm.h"

/* A CodeBlob: a compiled method (nmethod), or the VM's stubs. */
typedef struct {
    Range code;
    uint64_t address;
    const char *name;
    uint64_t frame_size;     /* in bytes, with the return address; 0 if it has no fixed frame */
    uint64_t frame_complete; /* the pc from which that frame exists; 0 if the VM does not say */

    /* The rest is 0 for stubs. */
    uint64_t method, verified_entry, osr_entry;
    uint32_t compile_id;
    uint64_t deopt_handlers[2]; /* return addresses that stand for one saved in the frame */
    uint32_t original_pc_offset;
    Range pcs;
    uint64_t scopes, metadata;

    unsigned checked_in; /* an epoch */
    GHashTable *sites;   /* the cache of compiled.c; may be NULL */
} Blob;

struct JvmCodeCache *jvm_code_cache_new(const Jvm *jvm);
void jvm_code_cache_free(struct JvmCodeCache *cache);

/* Whether the address is in the code cache. */
bool jvm_has_code(const Jvm *jvm, uint64_t address);
/* The blob whose code has `pc` in this epoch; NULL if none. It lasts until the next call. */
Blob *jvm_blob_at(Jvm *jvm, uint64_t pc);
