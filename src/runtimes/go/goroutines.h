/*
 * A GoroutineReader follows the goroutines of one process, without stopping it. It reads a
 * goroutine's g, then its stack, and then the g again: if that shows no run between, the stack is
 * true. The stack of one that has not run since the last read is not read again.
 */
#pragma once

#include "runtimes/go/g.h"
#include "runtimes/go/places.h"

enum {
    MAX_GOROUTINES = 2000000,
};

typedef enum {
    GOROUTINE_ENDED,
    GOROUTINE_WAITING,
    GOROUTINE_RUNNABLE,
    GOROUTINE_ON_THREAD, /* its stack is that of the thread */
} GoroutineState;

typedef struct {
    uint64_t id;
    GoroutineState state;
    pid_t tid;         /* for GOROUTINE_ON_THREAD; 0 if unknown */
    GPtrArray *places; /* const GoPlace, innermost first */
    StackEnd end;
    const GoPlace *creator; /* its go statement; NULL for the main goroutine, or if unknown */
    bool is_internal;       /* the runtime's own */
    Wait wait;              /* for GOROUTINE_WAITING; it has no `object` */
    uint64_t object;        /* the address of the lock, WaitGroup or channel; 0 if unknown */
} Goroutine;

/* Is told of each goroutine that is new, has run or has ended. The goroutine is temporary. */
typedef struct {
    void (*on_change)(void *data, const Goroutine *goroutine);
    void *data;
} GoroutineListener;

typedef struct GoroutineReader GoroutineReader;

/* `go` must have its layout, and outlive every read. */
GoroutineReader *goroutine_reader_new(Go *go);
void goroutine_reader_free(GoroutineReader *reader);

/*
 * Reads the new goroutines, and then the others in turn from where the last call stopped, until all
 * are read or it is `deadline`. Returns when the one that was read longest ago was read: `now`,
 * which is the caller's time for this call, if all were. INT64_MIN if some have never been read.
 */
int64_t goroutine_reader_read(GoroutineReader *reader, int64_t now, int64_t deadline,
                              GoroutineListener listener);

/* GOMAXPROCS; 0 if unknown. */
unsigned go_max_running(const Go *go);
