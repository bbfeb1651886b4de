#include "output/json_values.h"

#include <inttypes.h>

#include "analysis/caveats.h"

json_t *address_json(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *frame_json(const Frame *frame, const uint64_t *address)
{
    const Function *function = frame->function;
    const Location *location = frame->location;
    bool has_address = !frame_is_in_kernel(frame) && location->unwound_by != UNWOUND_BY_RUNTIME;
    return json_pack("{s:s?, s:s?, s:o?, s:b, s:b, s:s?, s:o?, s:o?, s:s, s:s?, s:s?, s:n}", //
                     "function", function->has_symbol ? function->name : NULL,               //
                     "file", frame->file,                                                    //
                     "line", frame->line ? json_integer(frame->line) : NULL,                 //
                     "inlined", frame->inlined,                                              //
                     "approximate", location->is_approximate,                                //
                     "module", function->module,                                             //
                     "address", has_address && address ? address_json(*address) : NULL,      //
                     "offset",
                     has_address && function->module ? address_json(location->module_address)
                                                     : NULL,                 //
                     "unwound_by", unwind_method_name(location->unwound_by), //
                     "source", frame->source,                                //
                     "runtime", runtime_kind_name(frame->runtime),           //
                     "args");
}

static json_t *holder_json(const Holder *holder)
{
    return json_pack("{s:i, s:o?, s:s?}", "pid", holder->pid, "tid",
                     holder->tid ? json_integer(holder->tid) : NULL, "program", holder->program);
}

json_t *wait_json(const Wait *wait)
{
    static const char *const directions[] = {[FLOW_IN] = "read", [FLOW_OUT] = "write"};
    if (!wait)
        return NULL;
    json_t *holders = json_array();
    for (unsigned i = 0; i < wait->holder_count; i++)
        json_array_append_new(holders, holder_json(&wait->holders[i]));
    return json_pack("{s:s, s:s?, s:o, s:s?, s:s?, s:b, s:s?, s:s?}",    //
                     "kind", wait_kind_name(wait->kind),                 //
                     "object", wait->object ? wait->object->name : NULL, //
                     "holders", holders,                                 //
                     "detail", wait->detail,                             //
                     "direction", directions[wait->flow],                //
                     "timed", wait->timed,                               //
                     "function", wait->function,                         //
                     "kernel_function", wait->kernel_function);
}

json_t *notes_json(const Report *report)
{
    json_t *notes = json_array();
    g_autoptr(GPtrArray) caveats = report_caveats(report);
    for (unsigned i = 0; i < caveats->len; i++)
        json_array_append_new(notes, json_string(caveats->pdata[i]));
    return notes;
}
