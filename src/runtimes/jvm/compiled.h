/* What a pc in a compiled Java method stands for: its methods, line and frame size. */
#pragma once

#include "runtimes/jvm/code_cache.h"

typedef struct {
    const ManagedCode *code; /* the innermost method, which may have been inlined into others */
    unsigned line;
    /*
     * The compiler described this very pc, as it does for each call of Java or of the VM. If not,
     * the line and the inlined methods are those of the next pc that it did describe.
     */
    bool is_described;
    bool is_native;
    uint64_t frame_size; /* at this pc, in bytes, with the return address */
    bool has_saved_fp;   /* just below the return address */
} CompiledSite;

/* Returns NULL if the method is unreadable. The blob owns the result. */
const CompiledSite *jvm_compiled_site(Jvm *jvm, Blob *blob, uint64_t pc, bool made_call);
