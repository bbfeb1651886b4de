/*
 * A V8Layout says where V8 keeps what stackshot reads. V8 exports most of that as v8dbg_*
 * constants, for debuggers. The rest is a table by version.
 */
#pragma once

#include "runtimes/runtime.h"
#include "runtimes/v8/tables.h"

#define NODE_VERSIONS "18 to 26"

typedef struct {
    unsigned version; /* V8's, as 124 for 12.4 */
    struct {
        uint32_t shared_function, script, scope_info, bytecode, code, stream, interpreter_data;
        uint32_t debug_info, regexp;
    } type;
    struct {
        uint32_t shared, name, script, scope_variables;
    } function;
    struct {
        uint32_t header_size, positions;
    } bytecode;
    struct {
        uint32_t data, positions, flags, size;
        uint32_t start; /* 0 where the instructions follow the object */
        uint32_t baseline_kind, turbofan_kind, maglev_kind;
        uint32_t shared_index; /* in its DeoptimizationData */
    } code;
    TableFormat tables;
} V8Layout;

/* Whether the module exports those constants. */
bool v8_is_in(Module *module);
/* Returns false unless the version is known. The layout then points into the module's file. */
bool v8_layout_find(Module *module, V8Layout *layout);
