/* The parsed command line. */
#pragma once

#include "core/core.h"
#include "output/format.h"
#include "sampler/sampler.h"

#define DEFAULT_RECORDING "stackshot.shot"

typedef enum {
    COMMAND_ATTACH,
    COMMAND_RUN,
    COMMAND_RECORD,
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_TOP,
    COMMAND_CORE,
    COMMAND_ALLOC,
    COMMAND_HEAP,
    COMMAND_WATCH,
} Command;

#define COMMAND_COUNT (COMMAND_WATCH + 1)

typedef struct {
    Command command;
    bool wants_help, wants_version;
    Selection *selection; /* of running processes; or NULL */
    char **program;       /* to launch, or NULL; like `files`, it points into argv */
    char **files;         /* to read */
    Plan plan;
    int64_t timeout_ns; /* 0 if there is none */
    StopMode stop_mode;
    bool children, no_children, on_demand;
    GPtrArray *counted;         /* const char: functions, which point into argv; or NULL */
    unsigned overhead;          /* percent */
    const char *save_directory; /* for the recordings of `watch`; or NULL */
    unsigned save_limit_mb;
    CoreRequest core;
    SymbolOptions symbols;
    int64_t fetch_timeout_ns;
    ReportOptions report;
    const Format *format; /* NULL unless it was given */
    GPtrArray *outputs;   /* const char: paths, which point into argv */
} Options;

/* Returns false, with a USAGE_ERROR, on a mistake. Clear `options` either way. */
bool options_parse(Options *options, int argc, char **argv, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
