/* The signals, sampler options and recording sink that every sampling command sets up. */
#pragma once

#include "cli/outputs.h"
#include "cli/signals.h"

typedef struct {
    Signals signals;
    Demand demand;
    RecordingSink sink;
    SamplerOptions sampling; /* has pointers to the other members */
    FetchOptions fetch;
} Session;

/* Blocks the signals that end sampling, so call it before any thread or program is started. */
void session_init(Session *session, const Options *options, Outputs *outputs);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

/* The selected processes; NULL, with an error, if none can be sampled as the options say. */
Target *open_target(const Options *options, GError **error);
