/* A G is the part of the runtime's struct g, one goroutine, that stackshot uses. */
#pragma once

#include "runtimes/go/go.h"

/* The values of atomicstatus. */
typedef enum {
    STATUS_IDLE,
    STATUS_RUNNABLE,
    STATUS_RUNNING,
    STATUS_SYSCALL,
    STATUS_WAITING,
    STATUS_DEAD = 6,
    STATUS_COPYSTACK = 8,
    STATUS_PREEMPTED,
    STATUS_LEAKED,
    STATUS_DEAD_EXTRA,
} GoStatus;

typedef struct {
    uint64_t id, m;
    Range stack;
    uint64_t sp, pc, lr; /* where it last left its stack; `sp` is 0 or stale while it runs there */
    uint64_t created_at, start, waiting;
    GoStatus status;
    uint8_t reason;
    uint8_t run_count; /* rises each time that it stops running */
} G;

/* Decodes the `layout->g.size` bytes of a g. */
static inline G go_g_decode(const GoLayout *layout, Bytes bytes)
{
    enum {
        SCAN_BIT = 0x1000 /* set while the collector scans its stack */
    };
    Bytes sched = bytes_after(bytes, layout->g.sched);
    return (G){
        .id = bytes_u64(bytes, layout->g.id),
        .m = bytes_u64(bytes, layout->g.m),
        .stack = {bytes_u64(bytes, layout->g.stack),
                  bytes_u64(bytes, layout->g.stack + sizeof(uint64_t))},
        .sp = bytes_u64(sched, layout->gobuf.sp),
        .pc = bytes_u64(sched, layout->gobuf.pc),
        .lr = bytes_u64(sched, layout->gobuf.lr),
        .created_at = bytes_u64(bytes, layout->g.created_at),
        .start = bytes_u64(bytes, layout->g.start),
        .waiting = bytes_u64(bytes, layout->g.waiting),
        .status = bytes_u32(bytes, layout->g.status) & ~(uint32_t)SCAN_BIT,
        .reason = bytes_u8(bytes, layout->g.reason),
        .run_count = bytes_u8(bytes, layout->g.run_count),
    };
}

static inline bool go_g_stack_has(const G *g, uint64_t address)
{
    return address >= g->stack.start && address < g->stack.end;
}

/* The registers with which it would go on. */
static inline Registers go_g_registers(const Arch *arch, const G *g)
{
    Registers registers = {.pc = g->pc};
    registers_set(&registers, arch->sp, g->sp);
    if (arch->link_register)
        registers_set(&registers, arch->link_register, g->lr);
    return registers;
}
