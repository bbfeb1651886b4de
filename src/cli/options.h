/* The command line. */
#pragma once

#include "output/format.h"
#include "sampler/sampler.h"
#include "target/core.h"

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
} Command;

#define COMMAND_COUNT (COMMAND_HEAP + 1)

typedef struct {
    Command command;
    bool wants_help, wants_version;
    pid_t pid;
    char **program; /* to launch, or NULL; like `files`, it points into argv */
    char **files;   /* to read */
    Plan plan;
    StopMode stop_mode;
    bool children, no_children, on_demand;
    GPtrArray *counted; /* const char: functions, which point into argv; or NULL */
    unsigned overhead;  /* percent */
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
