/*
 * libdw reads the call frame information, but the walk is ours: libdw's cannot say whether it
 * reached the root, or which register it lacked, and falls back on frame pointers in silence.
 */
#include "unwind/unwind.h"

#include "symbols/plt.h"

enum {
    LONGEST_CALL = 8,
    MOST_SCAN_TRIALS = 32,
};

typedef struct {
    RuleCache *cache;
    const UnwindInput *input;
    GArray *frames;
    unsigned scan_trials;
} Walk;

/* One frame of the walk. */
typedef struct {
    Registers registers;
    UnwindMethod unwound_by;
    bool made_call; /* so its pc is the instruction after the one under way */
    bool executable;
    FrameRules *rules; /* NULL outside any module */
} Cursor;

static StackEnd walk_from(Walk *walk, Cursor cursor);

static Machine machine_at(const Walk *walk, const Registers *registers)
{
    return (Machine){walk->input->arch, registers, walk->input->stack, 0};
}

static uint64_t sp_of(const Walk *walk, const Cursor *cursor)
{
    return cursor->registers.value[walk->input->arch->sp];
}

/* Fills in the rest of a cursor from its pc, and returns its frame. */
static RawFrame place(const Walk *walk, Cursor *cursor)
{
    uint64_t address = cursor->registers.pc - cursor->made_call;
    Placement placement = address_space_place(walk->input->space, address);
    RawFrame frame = {cursor->registers.pc, placement.module, address - placement.bias,
                      cursor->unwound_by, false};
    cursor->executable = placement.executable;
    cursor->rules = NULL;
    if (frame.module) {
        cursor->rules =
            rule_cache_get(walk->cache, walk->input->arch, frame.module, frame.module_address);
        frame.is_signal_frame = cursor->rules->is_signal_frame;
    }
    return frame;
}

/* Whether `caller` returns to just after a call. `callee` gets its target if that is known. */
static bool follows_call(const Walk *walk, Cursor *caller, uint64_t *callee)
{
    *callee = 0;
    RawFrame frame = place(walk, caller);
    const ElfFile *file = frame.module ? module_file(frame.module) : NULL;
    if (!file || frame.is_signal_frame)
        return caller->executable;
    uint64_t end = frame.module_address + 1;
    Code code = elf_file_bytes(file, end - LONGEST_CALL, end);
    return code.size == LONGEST_CALL && walk->input->arch->ends_with_call(code, callee);
}

static StackEnd check_caller(const Walk *walk, Cursor *caller, StackEnd otherwise)
{
    uint64_t callee;
    return follows_call(walk, caller, &callee) ? STACK_COMPLETE : otherwise;
}

/* Steps over a frame that ends at `cfa`, with the return address as its top word. */
static StackEnd step_over(const Walk *walk, const Cursor *cursor, uint64_t cfa,
                          int32_t saved_fp_depth, Cursor *caller)
{
    const Arch *arch = walk->input->arch;
    Machine machine = machine_at(walk, &cursor->registers);
    caller->registers = (Registers){0};
    registers_set(&caller->registers, arch->sp, cfa);
    uint64_t fp = cursor->registers.value[arch->fp];
    if (saved_fp_depth ? machine_read_word(&machine, cfa - (uint64_t)saved_fp_depth, &fp)
                       : registers_has(&cursor->registers, arch->fp))
        registers_set(&caller->registers, arch->fp, fp);
    if (!machine_read_word(&machine, cfa - arch->word_size, &caller->registers.pc))
        return STACK_NO_UNWIND_INFO;
    return check_caller(walk, caller, STACK_NO_UNWIND_INFO);
}

static const FrameLayout *layout_of(const Walk *walk, const Cursor *cursor)
{
    return cursor->rules ? rule_cache_layout(walk->cache, walk->input->arch, cursor->rules) : NULL;
}

static StackEnd step_by_prologue(const Walk *walk, const Cursor *cursor, Cursor *caller)
{
    const FrameLayout *layout = layout_of(walk, cursor);
    if (!layout || (layout->sp_varies && !layout->fp_depth))
        return STACK_NO_UNWIND_INFO;
    unsigned base = layout->sp_varies ? walk->input->arch->fp : walk->input->arch->sp;
    if (!registers_has(&cursor->registers, base))
        return STACK_NEEDS_REGISTER;
    int32_t depth = layout->sp_varies ? layout->fp_depth : layout->sp_depth;
    caller->unwound_by = UNWOUND_BY_PROLOGUE;
    return step_over(walk, cursor, cursor->registers.value[base] + (uint64_t)depth,
                     layout->saved_fp_depth, caller);
}

static StackEnd step_by_frame_pointer(const Walk *walk, const Cursor *cursor, Cursor *caller)
{
    const Arch *arch = walk->input->arch;
    if (!registers_has(&cursor->registers, arch->fp))
        return STACK_NEEDS_REGISTER;
    uint64_t fp = cursor->registers.value[arch->fp];
    if (fp < sp_of(walk, cursor) || fp % arch->word_size != 0)
        return STACK_NO_UNWIND_INFO;
    int32_t record_size = 2 * (int32_t)arch->word_size;
    caller->unwound_by = UNWOUND_BY_FRAME_POINTER;
    return step_over(walk, cursor, fp + (uint64_t)record_size, record_size, caller);
}

/* A sleeper's frame pointer is unknown, but in a frame of fixed size it follows from sp. */
static StackEnd step_with_derived_fp(const Walk *walk, const Cursor *cursor, Cursor *caller)
{
    const FrameLayout *layout = layout_of(walk, cursor);
    if (!layout || layout->sp_varies || !layout->fp_depth)
        return STACK_NEEDS_REGISTER;
    Registers registers = cursor->registers;
    registers_set(&registers, walk->input->arch->fp,
                  sp_of(walk, cursor) + (uint64_t)(layout->sp_depth - layout->fp_depth));
    caller->unwound_by = UNWOUND_BY_PROLOGUE;
    StackEnd end =
        frame_rules_apply(cursor->rules, machine_at(walk, &registers), &caller->registers);
    return end == STACK_COMPLETE ? check_caller(walk, caller, STACK_NEEDS_REGISTER) : end;
}

static StackEnd step(const Walk *walk, const Cursor *cursor, Cursor *caller)
{
    caller->made_call = !(cursor->rules && cursor->rules->is_signal_frame);
    if (cursor->rules && cursor->rules->has_cfi) {
        caller->unwound_by = UNWOUND_BY_CFI;
        StackEnd end = frame_rules_apply(cursor->rules, machine_at(walk, &cursor->registers),
                                         &caller->registers);
        return end == STACK_NEEDS_REGISTER ? step_with_derived_fp(walk, cursor, caller) : end;
    }
    StackEnd end = step_by_prologue(walk, cursor, caller);
    return end == STACK_NO_UNWIND_INFO ? step_by_frame_pointer(walk, cursor, caller) : end;
}

static bool could_have_called(const Walk *walk, Cursor *caller, const Cursor *cursor)
{
    uint64_t callee;
    if (!follows_call(walk, caller, &callee) || !caller->rules)
        return false;
    Module *module = cursor->rules->module;
    return !callee || plt_holds(module_file(caller->rules->module), callee) ||
           (caller->rules->module == module &&
            callee == module_function_code(module, cursor->rules->address).address);
}

/* The last resort: the nearest word that could be the return address and leads to the root. */
static StackEnd scan_for_caller(Walk *walk, const Cursor *cursor)
{
    const Arch *arch = walk->input->arch;
    const FrameLayout *layout = layout_of(walk, cursor);
    const StackCopy *stack = walk->input->stack;
    unsigned frame_count = walk->frames->len;
    uint64_t cfa = sp_of(walk, cursor) + (layout ? (uint64_t)layout->sp_depth : arch->word_size);
    for (; cfa - stack->address <= stack->size && walk->scan_trials < MOST_SCAN_TRIALS;
         cfa += arch->word_size) {
        Cursor caller = {.unwound_by = UNWOUND_BY_SCAN, .made_call = true};
        int32_t saved_fp_depth = layout ? layout->saved_fp_depth : 0;
        if (step_over(walk, cursor, cfa, saved_fp_depth, &caller) != STACK_COMPLETE ||
            !could_have_called(walk, &caller, cursor))
            continue;
        walk->scan_trials++;
        if (walk_from(walk, caller) == STACK_COMPLETE)
            return STACK_COMPLETE;
        g_array_set_size(walk->frames, frame_count);
    }
    return STACK_NEEDS_REGISTER;
}

/* A stack grows down, except that a signal handler may have a stack of its own. */
static bool makes_progress(const Walk *walk, const Cursor *cursor, const Cursor *caller)
{
    uint64_t inner = sp_of(walk, cursor), outer = sp_of(walk, caller);
    return outer > inner || !caller->made_call || (outer == inner && !cursor->made_call);
}

static StackEnd walk_from(Walk *walk, Cursor cursor)
{
    while (walk->frames->len < MOST_FRAMES) {
        RawFrame frame = place(walk, &cursor);
        if (!cursor.executable && cursor.made_call)
            return STACK_CORRUPT;
        g_array_append_val(walk->frames, frame);
        if (cursor.rules && cursor.rules->is_root)
            return STACK_COMPLETE;

        Cursor caller;
        StackEnd end = step(walk, &cursor, &caller);
        if (end == STACK_NEEDS_REGISTER && walk->input->may_scan && cursor.rules)
            return scan_for_caller(walk, &cursor);
        if (end != STACK_COMPLETE)
            return end;
        if (!makes_progress(walk, &cursor, &caller))
            return STACK_CORRUPT;
        cursor = caller;
    }
    return STACK_TOO_DEEP;
}

StackEnd unwind_stack(RuleCache *cache, const UnwindInput *input, GArray *frames)
{
    g_array_set_size(frames, 0);
    Walk walk = {.cache = cache, .input = input, .frames = frames};
    return walk_from(&walk,
                     (Cursor){.registers = *input->registers, .unwound_by = UNWOUND_BY_REGISTERS});
}
