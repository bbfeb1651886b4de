/*
 * FrameRules say how to get from the frame at one instruction to its caller's frame. A RuleCache
 * works them out once for each address, from call frame information (CFI) or from the machine code.
 */
#pragma once

#include "symbols/module.h"
#include "unwind/expression.h"

typedef struct {
    Module *module;
    uint64_t address;
    bool has_cfi;
    bool distrusts_cfi; /* it is used only if following the code fails */
    bool is_root;
    bool is_signal_frame;         /* its caller was interrupted, and made no call */
    bool switches_stacks;         /* its caller's frame is on another stack */
    const Trampoline *trampoline; /* set if the signal frame is known by its code */
    bool checked_coroutine_root, is_coroutine_root; /* cached by unwind.c */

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

/* Returns the rules at `address` in `module`, never NULL. The cache owns the result. */
FrameRules *rule_cache_get(RuleCache *cache, const Arch *arch, Module *module, uint64_t address);

/* Returns the layout found by following the function's code from its start; NULL if that fails. */
const FrameLayout *rule_cache_layout(RuleCache *cache, const Arch *arch, FrameRules *rules);

/*
 * Returns the layout found by following the code onwards to a return, for a function whose start is
 * unknown; NULL if that fails. `made_call` is as in FrameState.
 */
const FrameLayout *frame_rules_return_layout(FrameRules *rules, const Arch *arch, bool made_call);

/* Computes the caller's registers from the CFI. Returns STACK_COMPLETE, or the reason it failed. */
StackEnd frame_rules_apply(const FrameRules *rules, Machine machine, Registers *caller);
