#include "support/traced.h"

Json *ask_for_stacks(Program *target, pid_t pid, void (*await_rest)(pid_t pid))
{
    await_rest(pid);
    program_send(target, "\n");
    g_autofree char *line = program_read_line(target);
    await_rest(pid);
    return json_parse(line);
}

Json *run_json(const char *command)
{
    g_autoptr(Program) stackshot = program_run("%s -a -f json --show all", command);
    return json_parse(program_output(stackshot));
}
