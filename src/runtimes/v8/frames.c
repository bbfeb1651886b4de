#include "runtimes/v8/frames.h"

#include "runtimes/v8/functions.h"
#include "runtimes/v8/objects.h"

#define WORD sizeof(uint64_t)

enum {
    /* Words below rbp. The first is a context in a function's frame, and else a small number. */
    SLOT_CONTEXT = 1,
    SLOT_CLOSURE = 2,
    SLOT_BYTECODE = 4,
    SLOT_BYTECODE_OFFSET = 5,
    BYTECODE_OFFSET_REGISTER = 9,
    BYTECODE_LENGTH = 8,
    MAX_REGEXP_ARGUMENTS = 5,
    REGEXP_SOURCE = 32,
    REGEXP_DATA_SOURCE = 16,
    REGEXP_DATA_WRAPPER = 32, /* which points back to it */
    MAX_PATTERN_LENGTH = 200,
};

static uint64_t word_at(const JsFrame *frame, uint64_t address)
{
    uint64_t word = 0;
    stack_copy_read(frame->stack, address, &word, sizeof word);
    return word;
}

/* 0 for a slot that has not been pushed yet. */
static uint64_t slot(const JsFrame *frame, unsigned number)
{
    return frame->fp - number * WORD >= frame->sp ? word_at(frame, frame->fp - number * WORD) : 0;
}

bool v8_frame_has_function(const JsFrame *frame)
{
    return v8_is_object(slot(frame, SLOT_CONTEXT)) && v8_is_object(slot(frame, SLOT_CLOSURE));
}

bool v8_frame_is_interpreted(const V8 *v8, const JsFrame *frame)
{
    return v8_type_of(v8, slot(frame, SLOT_BYTECODE)) == v8->layout.type.bytecode &&
           !v8_is_object(slot(frame, SLOT_BYTECODE_OFFSET));
}

/* Sparkplug's code has its bytecode, where a copy of the interpreter may have been put too. */
static uint64_t shared_of_baseline(V8 *v8, JsCode *code, const JsFrame *frame)
{
    uint64_t bytecode = v8_type_of(v8, code->data) == v8->layout.type.bytecode
                            ? code->data
                            : v8_field(v8, code->data, WORD);
    const JsFunction *function = v8_function_with_bytecode(v8, bytecode, slot(frame, SLOT_CLOSURE));
    function = function ? function : v8_function_with_bytecode(v8, bytecode, frame->called_closure);
    return function ? function->shared : 0;
}

FrameOwner v8_compiled_frame(V8 *v8, JsCode *code, const JsFrame *frame, JsSite *site)
{
    uint64_t shared = code->kind == JS_CODE_BASELINE ? shared_of_baseline(v8, code, frame)
                                                     : v8_shared_of_code(v8, code);
    uint64_t in_frame =
        v8_frame_has_function(frame) ? v8_shared_of(v8, slot(frame, SLOT_CLOSURE)) : 0;
    bool agrees = shared && shared == in_frame;
    code->is_proved |=
        agrees || (shared && !code->is_proved && shared == v8_shared_of(v8, frame->called_closure));
    const JsSite *found =
        code->is_proved && shared ? v8_site(v8, code, shared, frame->pc, frame->made_call) : NULL;
    *site = found ? *found : (JsSite){0};
    if (site->is_before_frame && !frame->made_call)
        return FRAME_OF_OTHER;
    if (agrees || (frame->fp - frame->sp < SLOT_CLOSURE * WORD && !frame->made_call))
        return FRAME_OF_CODE;
    return !v8_frame_has_function(frame) ||
                   v8_type_of(v8, in_frame) == v8->layout.type.shared_function
               ? FRAME_OF_OTHER
               : FRAME_UNCLEAR;
}

/* Both count from the reference to the BytecodeArray. The frame's is updated only at calls. */
static bool find_bytecode_offset(const V8 *v8, const JsFrame *frame, const Registers *registers,
                                 int64_t *offset)
{
    int64_t bias = (int64_t)v8->layout.bytecode.header_size - 1,
            length = v8_smi(v8_field(v8, slot(frame, SLOT_BYTECODE), BYTECODE_LENGTH));
    uint64_t live = registers && registers_has(registers, BYTECODE_OFFSET_REGISTER)
                        ? registers->value[BYTECODE_OFFSET_REGISTER] - (uint64_t)bias
                        : UINT64_MAX;
    bool is_live = length > 0 && live < (uint64_t)length;
    *offset = is_live ? (int64_t)live : v8_smi(slot(frame, SLOT_BYTECODE_OFFSET)) - bias;
    return is_live || (!registers && *offset >= FUNCTION_ENTRY_OFFSET && *offset < length);
}

bool v8_builtin_frame(V8 *v8, const JsFrame *frame, const Registers *registers, JsSite *site)
{
    *site = (JsSite){0};
    if (!v8_frame_has_function(frame))
        return false;
    uint64_t closure = slot(frame, SLOT_CLOSURE), saved = slot(frame, SLOT_BYTECODE_OFFSET);
    JsFunction *function = v8_function_with_bytecode(v8, slot(frame, SLOT_BYTECODE), closure);
    if (function && saved && !v8_is_object(saved)) {
        int64_t offset;
        site->is_approximate = !find_bytecode_offset(v8, frame, registers, &offset);
        site->code = function->code;
        site->line = v8_bytecode_line(v8, function, offset);
        return true;
    }
    /* The frame is being built, or is of compiled code whose pc is lost. */
    function = function ? function : v8_function(v8, v8_shared_of(v8, closure));
    if (function && !function->code)
        return false;
    bool may_have_moved = v8_has_moved(v8, closure);
    *site = (JsSite){.code = function && !may_have_moved ? function->code : NULL,
                     .is_approximate = true};
    return true;
}

/* From V8 12.9 the matcher gets a RegExpData, whose type has no constant. */
static char *pattern_of(const V8 *v8, uint64_t object)
{
    if (v8_type_of(v8, object) == v8->layout.type.regexp)
        return v8_string(v8, v8_field(v8, object, REGEXP_SOURCE));
    bool may_be_data = v8->layout.version >= 129 && v8_type_of(v8, object) != UINT32_MAX &&
                       !v8_is_string(v8, object) &&
                       v8_field(v8, v8_field(v8, object, REGEXP_DATA_WRAPPER), WORD) == object;
    return may_be_data ? v8_string(v8, v8_field(v8, object, REGEXP_DATA_SOURCE)) : NULL;
}

/* It is an argument on the stack: of the matcher, or of the runtime function around that. */
const ManagedCode *v8_regexp_of_caller(V8 *v8, const JsFrame *frame)
{
    uint64_t starts[] = {frame->sp, frame->fp + 2 * WORD};
    for (unsigned i = 0; i < 2 * MAX_REGEXP_ARGUMENTS; i++) {
        g_autofree char *pattern = pattern_of(
            v8, word_at(frame, starts[i / MAX_REGEXP_ARGUMENTS] + i % MAX_REGEXP_ARGUMENTS * WORD));
        if (!pattern)
            continue;
        g_autofree char *start = g_utf8_substring(
            pattern, 0, MIN(g_utf8_strlen(pattern, -1), (glong)MAX_PATTERN_LENGTH));
        g_autofree char *name = g_strdup_printf(REGEXP_PREFIX "%s%s/", start,
                                                strlen(start) < strlen(pattern) ? "…" : "");
        return source_code(
            v8->host, (ManagedCode){.name = name, .module = JIT_LIBRARY, .runtime = RUNTIME_V8});
    }
    return NULL;
}
