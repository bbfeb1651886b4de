#include "unwind/step.h"

#include "runtimes/jvm/code_cache.h"
#include "runtimes/v8/code.h"
#include "symbols/plt.h"
#include "unwind/go_step.h"

enum {
    MAX_STUB_PUSHES = 2,
};

static Machine machine_at(const Stepper *stepper, const Registers *registers)
{
    return (Machine){
        .arch = stepper->input->arch, .registers = registers, .stack = stepper->input->stack};
}

uint64_t cursor_sp(const Stepper *stepper, const Cursor *cursor)
{
    return cursor->registers.value[stepper->input->arch->sp];
}

static bool is_read_by_runtime(const UnwindInput *input, uint64_t address)
{
    return (input->jvm && jvm_has_code(input->jvm, address)) ||
           (input->v8 && v8_code_at(input->v8, address));
}

RawFrame cursor_place(const Stepper *stepper, Cursor *cursor)
{
    const UnwindInput *input = stepper->input;
    cursor->registers.pc &= input->pointer_mask;
    const GoPlace *place =
        input->go ? go_place_at(input->go, cursor->registers.pc, cursor->made_call) : NULL;
    bool is_trampoline = place && place->role == GO_SIGNAL_RETURN;
    cursor->place = place && !is_trampoline && place->frame_size >= 0 ? place : NULL;
    uint64_t address = cursor->place ? place->address : cursor->registers.pc - cursor->made_call;
    Placement placement = address_space_place(input->space, address);
    bool is_nameless = placement.module
                           ? module_is_stripped_go(placement.module)
                           : placement.executable && !is_read_by_runtime(input, address);
    cursor->code = is_nameless && input->runtimes && !is_trampoline
                       ? runtimes_find_code(input->runtimes, address)
                       : NULL;
    if (cursor->code)
        placement = (Placement){.executable = true};
    RawFrame frame = {.pc = cursor->registers.pc,
                      .module = placement.module,
                      .module_address = address - placement.bias,
                      .unwound_by = cursor->unwound_by,
                      .may_hold_lock = place && place->may_hold_lock,
                      .code = cursor->code};
    cursor->executable = placement.executable;
    cursor->rules = NULL;
    if (frame.module) {
        cursor->rules =
            rule_cache_get(stepper->cache, input->arch, frame.module, frame.module_address);
        frame.is_signal_frame = cursor->rules->is_signal_frame;
    }
    return frame;
}

bool cursor_follows_call(const Stepper *stepper, Cursor *caller, uint64_t *callee)
{
    *callee = 0;
    RawFrame frame = cursor_place(stepper, caller);
    const ElfFile *file = frame.module ? module_file(frame.module) : NULL;
    if (!file || frame.is_signal_frame)
        return caller->executable;
    uint64_t end = frame.module_address + 1;
    Bytes code = elf_file_bytes(file, end - MAX_CALL_SIZE, end);
    return code.size == MAX_CALL_SIZE && stepper->input->arch->ends_with_call(code, callee);
}

static StackEnd check_caller(const Stepper *stepper, Cursor *caller, StackEnd otherwise)
{
    uint64_t callee;
    return cursor_follows_call(stepper, caller, &callee) ? STACK_COMPLETE : otherwise;
}

/* Reads a value saved `depth` bytes below the CFA, or from register `number` if `depth` is 0. */
static bool find_saved(const Machine *machine, uint64_t cfa, int32_t depth, unsigned number,
                       uint64_t *value)
{
    *value = machine->registers->value[number];
    return depth ? machine_read_word(machine, cfa - (uint64_t)depth, value)
                 : registers_has(machine->registers, number);
}

StackEnd step_over(const Stepper *stepper, const Cursor *cursor, uint64_t cfa, FrameLayout layout,
                   Cursor *caller)
{
    const Arch *arch = stepper->input->arch;
    Machine machine = machine_at(stepper, &cursor->registers);
    caller->registers = (Registers){0};
    registers_set(&caller->registers, arch->sp, cfa);
    uint64_t fp;
    if (find_saved(&machine, cfa, layout.saved_fp_depth, arch->fp, &fp))
        registers_set(&caller->registers, arch->fp, fp);
    if (!find_saved(&machine, cfa, layout.return_depth, arch->link_register, &caller->registers.pc))
        return layout.return_depth || cursor->made_call ? STACK_NO_UNWIND_INFO
                                                        : STACK_NEEDS_REGISTER;
    return check_caller(stepper, caller, STACK_NO_UNWIND_INFO);
}

/*
 * No path from the entry reaches an exception handler. It runs in the frame that the method's
 * prologue made, so the layout just after the frame pointer is set up is used instead.
 */
static FrameLayout *trace_managed_code(const Stepper *stepper, ManagedCode *code, uint64_t address)
{
    enum {
        FP_SETUP_SIZE = 4
    };
    const Arch *arch = stepper->input->arch;
    Bytes bytes = runtimes_code_bytes(stepper->input->runtimes, code);
    FrameLayout layout;
    if (arch->trace_frame(bytes, address, &layout))
        return g_memdup2(&layout, sizeof layout);
    if (!arch->trace_frame(bytes, bytes.address + FP_SETUP_SIZE, &layout) || !layout.fp_depth)
        return NULL;
    layout.sp_varies = true;
    return g_memdup2(&layout, sizeof layout);
}

static const FrameLayout *managed_layout(const Stepper *stepper, const Cursor *cursor)
{
    ManagedCode *code = cursor->code;
    void *address = GSIZE_TO_POINTER(cursor->registers.pc - cursor->made_call);
    if (!code->layouts)
        code->layouts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!g_hash_table_contains(code->layouts, address))
        g_hash_table_insert(code->layouts, address,
                            trace_managed_code(stepper, code, GPOINTER_TO_SIZE(address)));
    return g_hash_table_lookup(code->layouts, address);
}

const FrameLayout *cursor_layout(const Stepper *stepper, const Cursor *cursor)
{
    if (cursor->code)
        return managed_layout(stepper, cursor);
    return cursor->rules ? rule_cache_layout(stepper->cache, stepper->input->arch, cursor->rules)
                         : NULL;
}

static StackEnd step_by_layout(const Stepper *stepper, const Cursor *cursor,
                               const FrameLayout *layout, UnwindMethod method, Cursor *caller)
{
    if (!layout || (layout->sp_varies && !layout->fp_depth))
        return STACK_NO_UNWIND_INFO;
    /* JIT code's callees may pop their arguments, so prefer a frame record to counting pushes. */
    const Arch *arch = stepper->input->arch;
    bool has_record = layout->fp_depth && layout->fp_depth == layout->saved_fp_depth;
    bool from_fp = layout->sp_varies || (has_record && registers_has(&cursor->registers, arch->fp));
    unsigned base = from_fp ? arch->fp : arch->sp;
    if (!registers_has(&cursor->registers, base))
        return STACK_NEEDS_REGISTER;
    int32_t depth = from_fp ? layout->fp_depth : layout->sp_depth;
    caller->unwound_by = method;
    return step_over(stepper, cursor, cursor->registers.value[base] + (uint64_t)depth, *layout,
                     caller);
}

/*
 * For code with no frame yet: a stub, which may have pushed up to `max_pushes` words, or the target
 * of a call through a bad pointer.
 */
static StackEnd step_from_entry(const Stepper *stepper, const Cursor *cursor, unsigned max_pushes,
                                Cursor *caller)
{
    const Arch *arch = stepper->input->arch;
    FrameLayout layout = arch->entry_layout;
    StackEnd end = STACK_NO_UNWIND_INFO;
    for (unsigned pushes = 0; pushes <= max_pushes && end == STACK_NO_UNWIND_INFO; pushes++) {
        end = step_by_layout(stepper, cursor, &layout, UNWOUND_BY_PROLOGUE, caller);
        layout.sp_depth += (int32_t)arch->word_size;
    }
    if (end == STACK_COMPLETE) { /* the callee-saved registers are unchanged */
        Registers found = caller->registers;
        caller->registers = cursor->registers;
        caller->registers.known &=
            arch->preserved_registers & ~(UINT64_C(1) << arch->link_register);
        caller->registers.pc = found.pc;
        registers_set(&caller->registers, arch->sp, found.value[arch->sp]);
    }
    return end;
}

static StackEnd step_by_frame_pointer(const Stepper *stepper, const Cursor *cursor, Cursor *caller)
{
    const Arch *arch = stepper->input->arch;
    uint64_t fp = cursor->registers.value[arch->fp];
    if (registers_has(&cursor->registers, arch->fp) &&
        (fp < cursor_sp(stepper, cursor) || fp % arch->word_size != 0))
        return STACK_NO_UNWIND_INFO;
    int32_t word = (int32_t)arch->word_size;
    FrameLayout record = {
        .fp_depth = 2 * word, .saved_fp_depth = 2 * word, .return_depth = word, .sp_varies = true};
    return step_by_layout(stepper, cursor, &record, UNWOUND_BY_FRAME_POINTER, caller);
}

static StackEnd step_without_cfi(const Stepper *stepper, const Cursor *cursor, Cursor *caller)
{
    FrameRules *rules = cursor->rules;
    const ElfFile *file = rules ? module_file(rules->module) : NULL;
    if (!cursor->executable)
        return step_from_entry(stepper, cursor, 0, caller);
    if (file && !cursor->made_call && plt_holds(file, rules->address))
        return step_from_entry(stepper, cursor, MAX_STUB_PUSHES, caller);
    StackEnd end = step_by_layout(stepper, cursor, cursor_layout(stepper, cursor),
                                  UNWOUND_BY_PROLOGUE, caller);
    if (end == STACK_NO_UNWIND_INFO && rules)
        end = step_by_layout(
            stepper, cursor,
            frame_rules_return_layout(rules, stepper->input->arch, cursor->made_call),
            UNWOUND_BY_EPILOGUE, caller);
    if (end == STACK_NO_UNWIND_INFO && cursor->code && !cursor->made_call &&
        g_str_equal(cursor->code->module, JIT_GLUE))
        end = step_from_entry(stepper, cursor, 0, caller);
    return end == STACK_NO_UNWIND_INFO ? step_by_frame_pointer(stepper, cursor, caller) : end;
}

/* /proc shows no frame pointer for a sleeping thread, but in a fixed-size frame sp implies it. */
static StackEnd step_with_derived_fp(const Stepper *stepper, Cursor *cursor, Cursor *caller)
{
    const FrameLayout *layout = cursor_layout(stepper, cursor);
    if (!layout || layout->sp_varies || !layout->fp_depth)
        return STACK_NEEDS_REGISTER;
    Registers registers = cursor->registers;
    registers_set(&registers, stepper->input->arch->fp,
                  cursor_sp(stepper, cursor) + (uint64_t)(layout->sp_depth - layout->fp_depth));
    caller->unwound_by = UNWOUND_BY_PROLOGUE;
    StackEnd end =
        frame_rules_apply(cursor->rules, machine_at(stepper, &registers), &caller->registers);
    if (end == STACK_COMPLETE)
        end = check_caller(stepper, caller, STACK_NEEDS_REGISTER);
    if (end == STACK_COMPLETE)
        cursor->registers = registers;
    return end;
}

static StackEnd step_by_signal_context(const Stepper *stepper, const Cursor *cursor, Cursor *caller)
{
    const Arch *arch = stepper->input->arch;
    Machine machine = machine_at(stepper, &cursor->registers);
    uint64_t context = cursor_sp(stepper, cursor) + cursor->rules->trampoline->context_offset;
    caller->unwound_by = UNWOUND_BY_CFI;
    caller->registers = (Registers){0};
    for (unsigned number = 0; number <= arch->register_count; number++) {
        uint64_t value;
        if (!machine_read_word(&machine, context + arch->context_slots[number] * arch->word_size,
                               &value))
            return STACK_OUTSIDE_COPY;
        if (number < arch->register_count)
            registers_set(&caller->registers, number, value);
        else
            caller->registers.pc = value;
    }
    return STACK_COMPLETE;
}

/* On AArch64, the CFI from clang before version 15 describes neither prologues nor epilogues. */
static bool differs_from_code(const Stepper *stepper, const Cursor *cursor, const Cursor *caller)
{
    const FrameLayout *layout =
        stepper->input->arch->link_register ? cursor_layout(stepper, cursor) : NULL;
    return layout && !layout->sp_varies &&
           cursor_sp(stepper, caller) != cursor_sp(stepper, cursor) + (uint64_t)layout->sp_depth;
}

/*
 * For a frame that made no call, checks the result of the CFI, `end` and `caller`, and follows the
 * code instead if that is wrong. Hand-written CFI, as in some versions of memcpy, omits a push that
 * is undone before the next call.
 */
static StackEnd fix_wrong_cfi(const Stepper *stepper, const Cursor *cursor, StackEnd end,
                              Cursor *caller)
{
    bool is_wrong = end == STACK_COMPLETE
                        ? differs_from_code(stepper, cursor, caller) ||
                              check_caller(stepper, caller, STACK_CORRUPT) != STACK_COMPLETE
                        : end != STACK_NEEDS_REGISTER && stepper->input->arch->link_register;
    const FrameLayout *layout = is_wrong ? cursor_layout(stepper, cursor) : NULL;
    /* The dynamic loader's lazy-binding resolver ends by popping more than it pushed. */
    if (layout && layout->sp_varies && !layout->fp_depth && !layout->return_depth &&
        end != STACK_COMPLETE)
        layout = &stepper->input->arch->entry_layout;
    Cursor other = {.made_call = true};
    if (step_by_layout(stepper, cursor, layout, UNWOUND_BY_PROLOGUE, &other) != STACK_COMPLETE)
        return end;
    *caller = other;
    return STACK_COMPLETE;
}

StackEnd step(const Stepper *stepper, Cursor *cursor, Cursor *caller)
{
    const FrameRules *rules = cursor->rules;
    caller->made_call = !(rules && rules->is_signal_frame);
    if (cursor->place)
        return go_step(stepper, cursor, caller);
    if (rules && rules->switches_stacks)
        return STACK_SWITCHED;
    if (rules && rules->trampoline)
        return step_by_signal_context(stepper, cursor, caller);
    if (!rules || !rules->has_cfi)
        return step_without_cfi(stepper, cursor, caller);
    if (rules->distrusts_cfi && step_by_layout(stepper, cursor, cursor_layout(stepper, cursor),
                                               UNWOUND_BY_PROLOGUE, caller) == STACK_COMPLETE)
        return STACK_COMPLETE;
    caller->unwound_by = UNWOUND_BY_CFI;
    StackEnd end =
        frame_rules_apply(rules, machine_at(stepper, &cursor->registers), &caller->registers);
    if (!cursor->made_call && caller->made_call)
        end = fix_wrong_cfi(stepper, cursor, end, caller);
    return end == STACK_NEEDS_REGISTER ? step_with_derived_fp(stepper, cursor, caller) : end;
}
