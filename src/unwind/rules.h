/* How to get from one instruction's frame to its caller's, worked out once for each address. */
#pragma once

#include "symbols/module.h"
#include "unwind/expression.h"

typedef struct {
    Module *module;
    uint64_t address;
    bool has_cfi;
    bool is_root;
    bool is_signal_frame;              /* its caller was interrupted, and made no call */
    bool switches_stacks;              /* so that its caller is on another */
    const Trampoline *trampoline;      /* set if the signal frame is known by its code */
    bool checked_planting, is_planted; /* kept for the walk */

    /* The rest is private. */
    unsigned return_column;
    GArray *ops;       /* Dwarf_Op: the CFA's expression, then each register's */
    GArray *registers; /* where each expression is in `ops` */
    unsigned cfa_op_count;
    bool traced, has_layout, traced_to_return, has_return_layout;
    FrameLayout layout, return_layout;
} FrameRules;

typedef struct RuleCache RuleCache;

RuleCache *rule_cache_new(void);
void rule_cache_free(RuleCache *cache);

/* Never NULL. The cache owns the result. */
FrameRules *rule_cache_get(RuleCache *cache, const Arch *arch, Module *module, uint64_t address);

/* The layout that the function's own code implies; NULL if it cannot be followed. */
const FrameLayout *rule_cache_layout(RuleCache *cache, const Arch *arch, FrameRules *rules);

/* The layout that the way on to a return implies, for code whose start is unknown; or NULL. */
const FrameLayout *frame_rules_return_layout(FrameRules *rules, const Arch *arch, bool made_call);

/* Applies the call frame information. Returns STACK_COMPLETE, or what stood in the way. */
StackEnd frame_rules_apply(const FrameRules *rules, Machine machine, Registers *caller);
