/* What sampling a process into the outputs takes, whether it was launched or attached to. */
#pragma once

#include "cli/outputs.h"
#include "cli/signals.h"

typedef struct {
    Signals signals;
    Demand demand;
    RecordingSink sink;
    SamplerOptions sampling; /* points into this */
    FetchOptions fetch;
} Session;

/* Takes over the signals, so call it before any thread or program is started. */
void session_init(Session *session, const Options *options, Outputs *outputs);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)
