/*
 * A GoLayout says where the runtime of one program keeps its goroutines and threads. It needs no
 * table of versions, and no symbols: the runtime's code refers to its globals, and it has type
 * descriptors, with the names and offsets of fields, for its own structs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    GO_MAX_STRUCT_SIZE = 4096,
    GO_MAX_WAIT_REASONS = 64,
};

/* The offsets are those of fields in runtime2.go. Each `size` is the part that holds them all. */
typedef struct {
    struct {
        unsigned size, stack, m, sched, status, id, reason, run_count, created_at, start, waiting;
    } g;
    struct {
        unsigned size, sp, pc, lr;
    } gobuf;
    struct {
        unsigned size, g0, tid, goroutine, next, cgo_calls, cgo_depth, vdso_sp, vdso_pc;
    } m;
    struct {
        unsigned size, g, element, channel;
    } sudog;
    uint64_t all_gs, all_ms, all_ps;          /* the addresses of allgs, allm and allp */
    const char *reasons[GO_MAX_WAIT_REASONS]; /* the profile's; NULL beyond the last */
} GoLayout;

struct Go;

/* Whether `type` is the descriptor of a struct or an interface from the package with this path. */
bool go_type_is_from(const struct Go *go, uint64_t type, const char *package);

/* Returns false unless all of it was found. */
bool go_layout_find(struct Go *go, GoLayout *layout);
