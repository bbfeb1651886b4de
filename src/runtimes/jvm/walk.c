/*
 * Between two methods a thread may be where the VM records no frame. Its caller is then in one of a
 * few places, and one is accepted only if every frame from there out is valid. The stack is never
 * scanned, since it is full of stale return addresses that lead to the root too.
 */
#include "runtimes/jvm/walk.h"

#include "runtimes/jvm/compiled.h"
#include "runtimes/jvm/interpreter.h"
#include "runtimes/jvm/methods.h"

#define WORD sizeof(uint64_t)

enum {
    RAX = 0,
    RBX = 3,
    RDI = 5,
    RBP = 6,
    RSP = 7,
    R13 = 13,
    /* Words below the frame pointer of an interpreted frame, and of the call stub's. */
    SLOT_CALLER_SP = 1,
    SLOT_METHOD = 3,
    SLOT_BYTECODE = 8, /* Java 8 has one slot less */
    SLOT_CALL_WRAPPER = 6,
    CALL_WRAPPER_ANCHOR = 32,
    CALL_STUB_REACH = 512, /* bytes of code on each side of its return address */
    MAX_STUB_FRAME_SIZE = 8192,
    MAX_ARGUMENTS_SIZE = 2304, /* 255 arguments, and a ContinuationEntry */
    MAX_ATTEMPTS = 64,
};

/* What the frame at hand is known to have called. */
typedef enum {
    CALLED_NOTHING,
    CALLED_ANYTHING,
    CALLED_JAVA, /* so its pc must be one that the VM describes */
    CALLED_LEAF, /* so its pc must not be */
} Called;

typedef struct {
    Registers registers;
    Called called;
} Position;

typedef struct {
    Jvm *jvm;
    const StackCopy *stack;
    GArray *frames;
    JavaCursor *cursor;
    unsigned attempts;
    bool ran_off_copy, is_done;
} Walk;

static bool walk_from(Walk *walk, Position position);

static uint64_t word_at(Walk *walk, uint64_t address)
{
    uint64_t word = 0;
    walk->ran_off_copy |= !stack_copy_read(walk->stack, address, &word, sizeof word) &&
                          address - walk->stack->address < walk->stack->size + MAX_STUB_FRAME_SIZE;
    return word;
}

/* An unknown register counts as 0, which is no valid address. */
static uint64_t value_of(const Position *position, int number)
{
    return registers_has(&position->registers, (uint64_t)number) ? position->registers.value[number]
                                                                 : 0;
}

static Position position_of(uint64_t pc, uint64_t sp, uint64_t fp, Called called)
{
    Position position = {{.pc = pc}, called};
    registers_set(&position.registers, RSP, sp);
    registers_set(&position.registers, RBP, fp);
    return position;
}

/* The caller of a frame that ends at `end` with a saved frame pointer and a return address. */
static Position caller_above(Walk *walk, uint64_t end, Called called)
{
    return position_of(word_at(walk, end - WORD), end, word_at(walk, end - 2 * WORD), called);
}

static void add_frame(Walk *walk, const Position *at, const ManagedCode *code, unsigned line,
                      bool is_approximate)
{
    g_array_append_vals(walk->frames, &(JavaFrame){code, line, is_approximate, value_of(at, RSP)},
                        1);
}

static bool try_caller(Walk *walk, const Position *callee, Position caller)
{
    unsigned count = walk->frames->len;
    if (value_of(&caller, RSP) < value_of(callee, RSP) || ++walk->attempts > MAX_ATTEMPTS)
        return false;
    walk->ran_off_copy = false;
    /* The copy of a deep stack ends before the root, but a few valid frames are proof enough. */
    if (walk_from(walk, caller) || (walk->ran_off_copy && walk->frames->len > count + 2))
        return true;
    g_array_set_size(walk->frames, count);
    walk->ran_off_copy = false;
    return false;
}

/* For code that has not touched rbp, and has pushed `pushes` words since it was called. */
static bool try_frameless(Walk *walk, const Position *at, unsigned pushes, Called called)
{
    uint64_t slot = value_of(at, RSP) + pushes * WORD;
    return try_caller(walk, at,
                      position_of(word_at(walk, slot), slot + WORD, value_of(at, RBP), called));
}

/* While arguments are laid out for the interpreter, r13 is the caller's sp. */
static bool try_interpreter_convention(Walk *walk, const Position *at)
{
    uint64_t sp = value_of(at, RSP), caller_sp = value_of(at, R13);
    uint64_t pcs[] = {word_at(walk, sp), value_of(at, RAX), word_at(walk, sp + WORD),
                      value_of(at, RDI)};
    for (size_t i = 0; i < G_N_ELEMENTS(pcs); i++)
        if (jvm_has_code(walk->jvm, pcs[i]) &&
            try_caller(walk, at, position_of(pcs[i], caller_sp, value_of(at, RBP), CALLED_JAVA)))
            return true;
    return false;
}

/* The frame's own copy of the bytecode pointer is updated only at calls. */
static bool find_bytecode_index(Walk *walk, const Position *at, const JavaMethod *method,
                                uint64_t *index)
{
    uint64_t fp = value_of(at, RBP), size = method->bytecode.end - method->bytecode.start;
    bool is_old = walk->jvm->layout.version == 8;
    uint64_t slot = fp - (SLOT_BYTECODE - is_old) * WORD, saved = word_at(walk, slot);
    *index = value_of(at, R13) - method->bytecode.start;
    if (*index < size)
        return true;
    /* During a collection, Java 8 keeps the index itself there. */
    *index = slot < value_of(at, RSP) ? 0
             : is_old && saved < size ? saved
                                      : saved - method->bytecode.start;
    return *index < size || method->is_native;
}

static bool step_interpreted_frame(Walk *walk, Position *at)
{
    uint64_t fp = value_of(at, RBP), depth = fp - value_of(at, RSP), index;
    if (fp < value_of(at, RSP) || fp % WORD != 0)
        return false;
    const JavaMethod *method =
        jvm_method(walk->jvm, depth < SLOT_METHOD * WORD ? value_of(at, RBX)
                                                         : word_at(walk, fp - SLOT_METHOD * WORD));
    if (!method || !find_bytecode_index(walk, at, method, &index))
        return false;
    add_frame(walk, at, method->code, java_method_line(method, (unsigned)index), false);
    uint64_t caller_sp = depth ? word_at(walk, fp - SLOT_CALLER_SP * WORD) : value_of(at, R13);
    *at = position_of(word_at(walk, fp + WORD), caller_sp, word_at(walk, fp), CALLED_JAVA);
    return caller_sp > fp;
}

static bool step_interpreted(Walk *walk, Position *at)
{
    InterpreterPlace place = jvm_interpreter_place(walk->jvm, at->registers.pc);
    if (at->called == CALLED_LEAF && place.phase == INTERPRETER_AFTER_CALL)
        return false;
    if (place.phase == INTERPRETER_ENTERING && at->called != CALLED_JAVA) {
        const JavaMethod *method = jvm_method(walk->jvm, value_of(at, RBX));
        if (method)
            add_frame(walk, at, method->code, java_method_line(method, 0), false);
        return walk->is_done = try_interpreter_convention(walk, at);
    }
    if (place.phase != INTERPRETER_LEAVING)
        return step_interpreted_frame(walk, at);
    uint64_t pc = place.return_register < 0 ? word_at(walk, value_of(at, RSP))
                                            : value_of(at, place.return_register);
    bool is_innermost = at->called == CALLED_NOTHING;
    *at = position_of(pc, value_of(at, place.sp_register), value_of(at, RBP), CALLED_JAVA);
    return is_innermost;
}

static const CompiledSite *site_at(Walk *walk, Blob *blob, const Position *at)
{
    uint64_t pc = at->registers.pc;
    if (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1])
        pc = word_at(walk, value_of(at, RSP) + blob->original_pc_offset);
    return pc >= blob->code.start && pc < blob->code.end
               ? jvm_compiled_site(walk->jvm, blob, pc, at->called != CALLED_NOTHING)
               : NULL;
}

static bool step_compiled(Walk *walk, Blob *blob, Position *at)
{
    const CompiledSite *site = site_at(walk, blob, at);
    if (!site || (at->called == CALLED_JAVA && !site->is_described) ||
        (at->called == CALLED_LEAF && site->is_described && !site->is_native))
        return false;
    add_frame(walk, at, site->code, site->line,
              !site->is_described && !walk->jvm->flags.lines_everywhere);
    uint64_t fp = value_of(at, RBP);
    *at = caller_above(walk, value_of(at, RSP) + site->frame_size, CALLED_JAVA);
    if (!site->has_saved_fp)
        registers_set(&at->registers, RBP, fp);
    return true;
}

static bool resumes_continuation(Walk *walk, Position at)
{
    unsigned count = walk->frames->len;
    Blob *blob = jvm_blob_at(walk->jvm, at.registers.pc);
    bool is_java = blob && (blob->method ? step_compiled(walk, blob, &at)
                                         : jvm_is_interpreting(walk->jvm, at.registers.pc) &&
                                               step_interpreted_frame(walk, &at));
    bool is_run = is_java && g_str_equal(g_array_index(walk->frames, JavaFrame, count).code->name,
                                         "jdk.internal.vm.Continuation.run");
    g_array_set_size(walk->frames, count);
    return is_run;
}

/*
 * A virtual thread's outer frames stay on the heap until it returns to them, through a barrier.
 * Only some arguments and a ContinuationEntry lie between there and the frame that mounted it.
 */
static bool step_over_frozen_frames(Walk *walk, Position *at)
{
    uint64_t sp = value_of(at, RSP);
    for (uint64_t end = sp + 2 * WORD; end < sp + MAX_ARGUMENTS_SIZE; end += WORD) {
        Position caller = caller_above(walk, end, CALLED_JAVA);
        if (!resumes_continuation(walk, caller))
            continue;
        add_frame(walk, at, label_code(walk->jvm->host, RUNTIME_JVM, FROZEN_GAP_NAME), 0, false);
        *at = caller;
        return true;
    }
    return false;
}

static bool try_frame_pointer(Walk *walk, const Position *at, uint64_t max_size, Called called)
{
    uint64_t end = value_of(at, RBP) + 2 * WORD;
    if (end - value_of(at, RSP) > max_size)
        return false;
    /* The barrier at a compiled method's entry pushes -1 before it makes its frame. */
    bool has_cookie = word_at(walk, end - WORD) == UINT64_MAX;
    Position caller = caller_above(walk, end + has_cookie * WORD, called);
    registers_set(&caller.registers, RBP, word_at(walk, end - 2 * WORD));
    return try_caller(walk, at, caller);
}

static bool try_fixed_frame(Walk *walk, const Position *at, uint64_t size)
{
    return size &&
           try_caller(walk, at, caller_above(walk, value_of(at, RSP) + size, CALLED_ANYTHING));
}

/*
 * An adapter that calls the VM keeps its first sp in r13. The stub that looks for an exception's
 * handler has no frame, but may have aligned the stack.
 */
static bool try_after_call(Walk *walk, const Blob *blob, const Position *at)
{
    uint64_t first_sp = value_of(at, R13);
    if (strstr(blob->name, "I2C"))
        return try_caller(
            walk, at,
            position_of(word_at(walk, first_sp), first_sp + WORD, value_of(at, RBP), CALLED_JAVA));
    if (strstr(blob->name, "unwind_exception"))
        return try_frameless(walk, at, 0, CALLED_JAVA) || try_frameless(walk, at, 1, CALLED_JAVA);
    return try_fixed_frame(walk, at, blob->frame_size) ||
           try_frame_pointer(walk, at, MAX_STUB_FRAME_SIZE, CALLED_LEAF);
}

/* `blob` is a copy, since the cache may drop the original. */
static bool finish_from_stub(Walk *walk, Blob blob, const Position *at)
{
    enum {
        PUSH_RBP = 0x55,
        RET = 0xc3,
        MOV_RBP_RSP = 0xec8b48,
    };
    uint64_t pc = at->registers.pc;
    add_frame(walk, at, label_code(walk->jvm->host, RUNTIME_JVM, blob.name), 0, false);
    if (at->called != CALLED_NOTHING)
        return try_after_call(walk, &blob, at);
    if (strstr(blob.name, "I2C"))
        return try_frameless(walk, at, 0, CALLED_JAVA) || try_interpreter_convention(walk, at) ||
               try_caller(walk, at,
                          position_of(value_of(at, RAX), value_of(at, RSP), value_of(at, RBP),
                                      CALLED_JAVA));
    uint32_t code = jvm_u32(walk->jvm, pc) & 0xffffff;
    if ((uint8_t)code == PUSH_RBP || (uint8_t)code == RET || code == MOV_RBP_RSP ||
        pc == blob.code.start)
        return try_frameless(walk, at, code == MOV_RBP_RSP, CALLED_ANYTHING);
    if (blob.frame_size)
        return try_frame_pointer(walk, at, blob.frame_size, CALLED_ANYTHING) ||
               (blob.frame_complete && pc >= blob.frame_complete &&
                try_fixed_frame(walk, at, blob.frame_size)) ||
               try_frameless(walk, at, 0, CALLED_ANYTHING);
    return try_frame_pointer(walk, at, MAX_STUB_FRAME_SIZE, CALLED_LEAF) ||
           try_frameless(walk, at, 0, CALLED_ANYTHING);
}

static bool arrive(Walk *walk, Position native)
{
    const RuntimeHost *host = walk->jvm->host;
    const Mapping *mapping = memory_map_find(host->process->map, native.registers.pc);
    if (!mapping || !mapping->executable || !mapping->header)
        return false;
    walk->cursor->registers = native.registers;
    walk->cursor->made_call = true;
    return true;
}

/* The VM calls Java through its call stub, with a JavaCallWrapper that keeps the last anchor. */
static bool leave_by_call_stub(Walk *walk, const Position *at)
{
    uint64_t fp = value_of(at, RBP);
    if (fp < value_of(at, RSP) || !arrive(walk, caller_above(walk, fp + 2 * WORD, CALLED_ANYTHING)))
        return false;
    uint64_t wrapper = word_at(walk, fp - SLOT_CALL_WRAPPER * WORD);
    JavaAnchor *anchor = &walk->cursor->anchor;
    if (!stack_copy_read(walk->stack, wrapper + CALL_WRAPPER_ANCHOR, anchor, sizeof *anchor))
        *anchor = (JavaAnchor){0};
    return true;
}

/* Moves `at` to its caller, or finishes the walk and sets `is_done`. Returns false on failure. */
static bool step(Walk *walk, Position *at)
{
    Jvm *jvm = walk->jvm;
    uint64_t pc = at->registers.pc;
    if (pc == jvm->call_stub_return)
        return walk->is_done = at->called != CALLED_LEAF && leave_by_call_stub(walk, at);
    if (jvm_is_interpreting(jvm, pc))
        return step_interpreted(walk, at);
    if (!jvm_has_code(jvm, pc)) /* the VM itself calls some stubs */
        return walk->is_done = at->called != CALLED_JAVA && arrive(walk, *at);
    Blob *blob = jvm_blob_at(jvm, pc);
    if (!blob || blob->method)
        return blob && step_compiled(walk, blob, at);
    if (g_str_has_prefix(blob->name, "upcall_stub") ||
        (at->called == CALLED_NOTHING &&
         pc - jvm->call_stub_return + CALL_STUB_REACH < 2 * CALL_STUB_REACH))
        return walk->is_done =
                   arrive(walk, caller_above(walk, value_of(at, RBP) + 2 * WORD, CALLED_ANYTHING));
    if (at->called == CALLED_JAVA)
        return jvm->layout.version >= 21 && step_over_frozen_frames(walk, at);
    return walk->is_done = finish_from_stub(walk, *blob, at);
}

static bool walk_from(Walk *walk, Position position)
{
    while (!walk->is_done && walk->frames->len < MAX_STACK_DEPTH) {
        uint64_t sp = value_of(&position, RSP);
        if (!step(walk, &position) || value_of(&position, RSP) < sp)
            return false;
    }
    return true;
}

StackEnd jvm_walk(Jvm *jvm, const StackCopy *stack, JavaCursor *cursor, GArray *frames)
{
    Walk walk = {.jvm = jvm, .stack = stack, .frames = frames, .cursor = cursor};
    Position first = {cursor->registers, cursor->made_call ? CALLED_ANYTHING : CALLED_NOTHING};
    uint64_t sp = value_of(&first, RSP);
    /* /proc does not show a sleeping thread's rbp, but the VM has saved it if it matters. */
    if (cursor->made_call && cursor->anchor.fp && cursor->anchor.sp - sp <= 2 * WORD)
        registers_set(&first.registers, RBP, cursor->anchor.fp);
    bool is_valid = walk_from(&walk, first);
    if (frames->len >= MAX_STACK_DEPTH)
        return STACK_TOO_DEEP;
    if (is_valid && !jvm_has_code(jvm, cursor->registers.pc))
        return STACK_COMPLETE;
    return walk.ran_off_copy ? STACK_OUTSIDE_COPY : STACK_BETWEEN_FRAMES;
}

bool jvm_skip_to_anchor(const StackCopy *stack, JavaCursor *cursor)
{
    JavaAnchor anchor = cursor->anchor;
    if (anchor.sp <= cursor->registers.value[RSP] ||
        (!anchor.pc && !stack_copy_read(stack, anchor.sp - WORD, &anchor.pc, WORD)))
        return false;
    *cursor = (JavaCursor){
        position_of(anchor.pc, anchor.sp, anchor.fp, CALLED_ANYTHING).registers, true, {0}};
    return true;
}
