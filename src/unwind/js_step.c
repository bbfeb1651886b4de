#include "unwind/js_step.h"

#include "runtimes/v8/frames.h"
#include "runtimes/v8/symbols.h"

#define WORD sizeof(uint64_t)

enum {
    MAX_PUSHES = 1,        /* before a frame is made */
    SCRATCH_REGISTER = 10, /* holds the return address while arguments are dropped */
    CLOSURE_REGISTER = 5,
    MAX_NATIVE_DEPTH = 64,
};

static const V8Symbol *symbol_of(const Stepper *stepper, const Cursor *cursor)
{
    const FrameRules *rules = cursor->rules;
    return v8_symbol_at(stepper->input->v8, rules ? rules->module : NULL,
                        rules ? rules->address : 0);
}

/* The deoptimizer makes the callers that were inlined return to the start of a builtin. */
static bool returns_to_start_of_builtin(const Stepper *stepper, const Cursor *cursor)
{
    const FrameRules *rules = cursor->rules;
    const V8Symbol *next = rules && cursor->made_call
                               ? v8_symbol_at(stepper->input->v8, rules->module, rules->address + 1)
                               : NULL;
    return next && next->is_builtin && next != symbol_of(stepper, cursor);
}

bool js_has_cursor(const Stepper *stepper, const Cursor *cursor)
{
    const V8 *v8 = stepper->input->v8;
    if (!v8 || !cursor->executable || !cursor->rules)
        return v8 && cursor->executable;
    return cursor->rules->module == v8->place.module &&
           (v8->has_symbol_table ? symbol_of(stepper, cursor)->is_builtin ||
                                       returns_to_start_of_builtin(stepper, cursor)
                                 : !cursor->rules->has_cfi);
}

static JsFrame frame_at(const Stepper *stepper, const Cursor *cursor)
{
    return (JsFrame){stepper->input->stack,      cursor->registers.pc,
                     cursor_sp(stepper, cursor), cursor->registers.value[stepper->input->arch->fp],
                     cursor->made_call,          cursor->registers.value[CLOSURE_REGISTER]};
}

static void add_frame(const Stepper *stepper, GArray *frames, JsSite site, uint64_t sp)
{
    RawFrame raw = {.module_address = site.line,
                    .unwound_by = UNWOUND_BY_RUNTIME,
                    .is_approximate = site.code && site.is_approximate,
                    .code = site.code
                                ? site.code
                                : label_code(stepper->input->v8->host, RUNTIME_V8, MOVED_GAP_NAME),
                    .sp = sp};
    if (frames->len < MAX_STACK_DEPTH)
        g_array_append_val(frames, raw);
}

/* Adds the method or regular expression that the native frames just inside this one ran. */
static void name_native_callees(const Stepper *stepper, const Cursor *cursor, GArray *frames)
{
    V8 *v8 = stepper->input->v8;
    const ManagedCode *method = NULL;
    bool matches = cursor->js.called_regexp;
    for (unsigned i = frames->len - 1; i > 0 && frames->len - i < MAX_NATIVE_DEPTH; i--) {
        const RawFrame *inner = &g_array_index(frames, RawFrame, i - 1);
        const V8Symbol *symbol = v8_symbol_at(v8, inner->module, inner->module_address);
        if (!inner->module || symbol->is_builtin)
            break;
        matches |= symbol->matches_regexp;
        method = method ? method : symbol->method;
    }
    JsFrame frame = frame_at(stepper, cursor);
    const ManagedCode *regexp = matches ? v8_regexp_of_caller(v8, &frame) : NULL;
    RawFrame own = g_array_index(frames, RawFrame, frames->len - 1);
    if (!regexp && !method)
        return;
    g_array_set_size(frames, frames->len - 1);
    add_frame(stepper, frames, (JsSite){.code = regexp ? regexp : method}, frame.sp);
    if (frames->len < MAX_STACK_DEPTH)
        g_array_append_val(frames, own);
}

static bool is_javascript(const JsCode *code)
{
    return code && code->kind >= JS_CODE_BASELINE;
}

/* To rule out a stale address, compiled code must be for the function of the frame at rbp. */
static bool is_return_address(const Stepper *stepper, Cursor *caller)
{
    V8 *v8 = stepper->input->v8;
    uint8_t before[MAX_CALL_SIZE];
    uint64_t pc = caller->registers.pc, callee;
    const Mapping *mapping = memory_map_find(v8->host->process->map, pc);
    if (!mapping || !mapping->executable ||
        !read_cache_get(v8->memory, pc - sizeof before, before, sizeof before) ||
        !stepper->input->arch->ends_with_call((Bytes){before, sizeof before, pc - sizeof before},
                                              &callee))
        return false;
    JsCode *code = mapping->path[0] == '/' ? NULL : v8_code_at(v8, pc - 1);
    JsFrame frame = frame_at(stepper, caller);
    JsSite site;
    return !is_javascript(code) || v8_compiled_frame(v8, code, &frame, &site) == FRAME_OF_CODE ||
           site.is_before_frame;
}

/* For code with no frame of its own, whose caller's sp is `depth` bytes up. The registers stay. */
static bool leave_frameless(const Stepper *stepper, const Cursor *cursor, uint64_t depth,
                            Cursor *caller)
{
    uint64_t sp = cursor_sp(stepper, cursor) + depth;
    caller->registers = cursor->registers;
    caller->unwound_by = UNWOUND_BY_PROLOGUE;
    registers_set(&caller->registers, stepper->input->arch->sp, sp);
    if (depth == 0)
        caller->registers.pc = cursor->registers.value[SCRATCH_REGISTER];
    else if (!stack_copy_read(stepper->input->stack, sp - WORD, &caller->registers.pc, WORD))
        return false;
    return is_return_address(stepper, caller);
}

static bool guess_frameless(const Stepper *stepper, const Cursor *cursor, unsigned max_pushes,
                            Cursor *caller)
{
    for (unsigned pushes = 0; pushes <= max_pushes; pushes++)
        if (leave_frameless(stepper, cursor, (pushes + 1) * WORD, caller))
            return true;
    return false;
}

static StackEnd leave_frame(const Stepper *stepper, const JsFrame *frame, Cursor *caller)
{
    const Arch *arch = stepper->input->arch;
    uint64_t record[2];
    if (frame->fp < frame->sp || frame->fp % WORD != 0)
        return STACK_BETWEEN_FRAMES;
    if (!stack_copy_read(frame->stack, frame->fp, record, sizeof record))
        return STACK_OUTSIDE_COPY;
    caller->registers = (Registers){.pc = record[1]};
    caller->unwound_by = UNWOUND_BY_CFI;
    registers_set(&caller->registers, arch->fp, record[0]);
    registers_set(&caller->registers, arch->sp, frame->fp + sizeof record);
    return STACK_COMPLETE;
}

static StackEnd step_compiled(const Stepper *stepper, const Cursor *cursor, JsCode *code,
                              Cursor *caller, GArray *frames)
{
    JsFrame frame = frame_at(stepper, cursor);
    JsSite site;
    FrameOwner owner = v8_compiled_frame(stepper->input->v8, code, &frame, &site);
    g_array_set_size(frames, frames->len - 1);
    add_frame(stepper, frames, site, frame.sp);
    /* Sparkplug's code calls a builtin to make its frame. */
    if (owner != FRAME_OF_OTHER || (cursor->made_call && !site.is_before_frame))
        return leave_frame(stepper, &frame, caller);
    return guess_frameless(stepper, cursor, MAX_PUSHES, caller) ||
                   (!cursor->made_call && leave_frameless(stepper, cursor, 0, caller))
               ? STACK_COMPLETE
               : STACK_BETWEEN_FRAMES;
}

/* Most builtins make a frame only on some of their paths. */
static bool step_frameless_builtin(const Stepper *stepper, const Cursor *cursor, Cursor *caller)
{
    const FrameLayout *layout = cursor->rules && stepper->input->v8->has_symbol_table
                                    ? cursor_layout(stepper, cursor)
                                    : NULL;
    if ((layout && layout->fp_depth) || returns_to_start_of_builtin(stepper, cursor))
        return false;
    if (layout && !layout->sp_varies && layout->sp_depth > 0 &&
        leave_frameless(stepper, cursor, (uint64_t)layout->sp_depth, caller))
        return true;
    return !cursor->made_call && guess_frameless(stepper, cursor, 0, caller);
}

static StackEnd step_builtin(const Stepper *stepper, const Cursor *cursor, Cursor *caller,
                             GArray *frames)
{
    V8 *v8 = stepper->input->v8;
    const V8Symbol *symbol = symbol_of(stepper, cursor);
    /* In a stripped build any builtin may be a handler, so the line in its registers is a guess. */
    bool is_handler = !cursor->made_call && (symbol->is_bytecode_handler || !v8->has_symbol_table);
    if (step_frameless_builtin(stepper, cursor, caller)) {
        caller->js.is_in_handler = is_handler;
        return STACK_COMPLETE;
    }
    JsFrame frame = frame_at(stepper, cursor);
    JsSite site;
    const Registers *live = is_handler || cursor->js.is_in_handler ? &cursor->registers : NULL;
    if (v8_builtin_frame(v8, &frame, live, &site)) {
        site.is_approximate |= live && !v8->has_symbol_table;
        add_frame(stepper, frames, site, frame.sp);
    } else if (symbol->method && v8_frame_has_function(&frame)) {
        add_frame(stepper, frames, (JsSite){.code = symbol->method}, frame.sp);
    }
    return leave_frame(stepper, &frame, caller);
}

StackEnd js_step(const Stepper *stepper, const Cursor *cursor, Cursor *caller, GArray *frames)
{
    const UnwindInput *input = stepper->input;
    caller->made_call = true;
    if (!registers_has(&cursor->registers, input->arch->fp))
        return STACK_NEEDS_REGISTER;
    name_native_callees(stepper, cursor, frames);
    JsCode *code =
        cursor->rules ? NULL : v8_code_at(input->v8, cursor->registers.pc - cursor->made_call);
    if (is_javascript(code))
        return step_compiled(stepper, cursor, code, caller, frames);
    JsFrame frame = frame_at(stepper, cursor);
    /* Compiled code that has moved since: its frame has the function, but no inlined ones. */
    if (!code && !cursor->rules && !cursor->code && v8_frame_has_function(&frame) &&
        !v8_frame_is_interpreted(input->v8, &frame)) {
        g_array_set_size(frames, frames->len - 1);
        add_frame(stepper, frames, (JsSite){0}, frame.sp);
    }
    if (!code)
        return step_builtin(stepper, cursor, caller, frames);
    caller->js.called_regexp = code->kind == JS_CODE_REGEXP;
    g_array_set_size(frames, frames->len - 1);
    add_frame(stepper, frames,
              (JsSite){.code = label_code(input->v8->host, RUNTIME_V8,
                                          caller->js.called_regexp ? "compiled RegExp" : "stub")},
              frame.sp);
    if (!caller->js.called_regexp)
        return step_builtin(stepper, cursor, caller, frames);
    return !cursor->made_call && guess_frameless(stepper, cursor, 0, caller)
               ? STACK_COMPLETE
               : leave_frame(stepper, &frame, caller);
}
