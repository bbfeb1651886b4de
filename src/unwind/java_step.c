#include "unwind/java_step.h"

static Cursor cursor_from(JavaCursor java)
{
    return (Cursor){.registers = java.registers,
                    .unwound_by = UNWOUND_BY_CFI,
                    .made_call = true,
                    .java_anchor = java.anchor};
}

/* A frame has no pc, so that a line is one location whichever tier or compilation runs it. */
static void add_frame(GArray *frames, JavaFrame frame)
{
    RawFrame raw = {.module_address = frame.line,
                    .unwound_by = UNWOUND_BY_RUNTIME,
                    .is_approximate = frame.is_approximate,
                    .code = frame.code,
                    .sp = frame.sp};
    g_array_append_val(frames, raw);
}

StackEnd java_step(const Stepper *stepper, Cursor *cursor, GArray *frames)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(JavaFrame));
    JavaCursor java = {cursor->registers, cursor->made_call, cursor->java_anchor};
    StackEnd end = jvm_walk(stepper->input->jvm, stepper->input->stack, &java, found);
    for (unsigned i = 0; i < found->len && frames->len < MAX_STACK_DEPTH; i++)
        add_frame(frames, g_array_index(found, JavaFrame, i));
    *cursor = cursor_from(java);
    return end;
}

bool java_skip_native_frames(const Stepper *stepper, Cursor *cursor, GArray *frames)
{
    const UnwindInput *input = stepper->input;
    JavaCursor java = {cursor->registers, cursor->made_call, cursor->java_anchor};
    if (!input->jvm || frames->len == MAX_STACK_DEPTH || !jvm_skip_to_anchor(input->stack, &java))
        return false;
    add_frame(frames,
              (JavaFrame){.code = label_code(input->jvm->host, RUNTIME_JVM, NATIVE_GAP_NAME),
                          .sp = cursor_sp(stepper, cursor)});
    *cursor = cursor_from(java);
    return true;
}
