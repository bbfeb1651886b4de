#include "cli/session.h"

#include <unistd.h>

#include "cli/terminal.h"
#include "process/access.h"

void session_init(Session *session, const Options *options, Outputs *outputs)
{
    signals_block(&session->signals, !options->on_demand);
    session->fetch =
        (FetchOptions){options->fetch_timeout_ns, session->signals.fd, progress_show_fetch};
    session->sampling = (SamplerOptions){
        .plan = options->plan,
        .stop_mode = options->stop_mode,
        .symbols = &options->symbols,
        .stop_fd = session->signals.fd,
        .sink = outputs && outputs_stream(outputs, &session->sink) ? &session->sink : NULL,
        .origin = options->program ? ORIGIN_LAUNCHED : ORIGIN_ATTACHED,
        .counted = options->counted,
        .allocation_overhead = options->command == COMMAND_ALLOC ? options->overhead : 0,
        .samples_peers = !options->no_children && options->command != COMMAND_TOP,
    };
    session->sampling.only_records = session->sampling.sink && options->outputs->len <= 1;
    if (!options->on_demand)
        return;
    /* Standard input belongs to a launched program. */
    session->demand = demand_new(options->program ? -1 : STDIN_FILENO);
    session->sampling.demand = &session->demand;
    session->sampling.on_snapshot = outputs_write_latest;
    session->sampling.data = outputs;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "For each snapshot, %s`kill -USR1 %d`. Ctrl-C reports.\n",
                options->program ? "run " : "press Enter or run ", getpid());
}

void session_clear(Session *session)
{
    if (session->sampling.demand)
        demand_clear(&session->demand);
    signals_clear(&session->signals);
}

Target *open_target(const Options *options, GError **error)
{
    g_autoptr(GArray) ids = selection_resolve(options->selection, error);
    if (!ids)
        return NULL;
    pid_t id = selection_only_id(options->selection);
    if (!id) {
        GroupOptions group = {options->children, options->stop_mode != STOP_NONE,
                              options->selection};
        return target_new_group(ids, &group, error);
    }
    g_autoptr(Target) target = target_new(id, options->children, error);
    if (target && options->stop_mode != STOP_NONE && !access_check_untraced(target->pid, error))
        return NULL;
    return g_steal_pointer(&target);
}
