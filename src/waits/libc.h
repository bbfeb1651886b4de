/*
 * A Libc is what stackshot knows of the locks and threads of one C library. All of it is read from
 * the process's memory and checked there, so that none of it needs a symbol or a version number.
 */
#pragma once

#include "waits/context.h"

typedef struct Libc {
    /*
     * Returns the kind of the task's futex wait. `named` is what the names on its stack say, or
     * WAIT_FUTEX; the futex's surroundings may tell more.
     */
    WaitKind (*classify)(Task *task, WaitKind named);
    /* The address of the lock or other object that the futex is in; 0 if it does not show. */
    uint64_t (*object_address)(const Task *task, WaitKind kind);
    /* The owner that the lock words record, by its ID in its own PID namespace; or 0. */
    pid_t (*owner)(const Task *task, WaitKind kind, const uint32_t *words);
    /* For an rwlock whose words are known, and name no owner. */
    bool (*is_held_by_readers)(const Task *task);
    /* The ID, in its own PID namespace, of the thread that the task is joining; or 0. */
    pid_t (*joined_thread)(const Task *task);
    /* The address of the lock of the stream whose FILE is at `file`. */
    uint64_t (*stream_lock)(const Task *task, uint64_t file);
} Libc;

extern const Libc glibc, musl;

/* The C library that the module is, or is statically linked to; otherwise NULL. */
const Libc *libc_in(const Module *module);

/* Returns "stdin", "stdout" or "stderr" if the waiter's futex is that stream's lock; else NULL. */
const char *libc_stream_name(const Libc *libc, const Waiter *waiter);

/* The operation of the task's futex(2) call, as FUTEX_WAIT. */
int futex_operation(const Task *task);
/* The int or the pointer at `address` in the task's process; 0 if it cannot be read. */
uint32_t libc_read_int(const Task *task, uint64_t address);
uint64_t libc_read_pointer(const Task *task, uint64_t address);
/* Whether `id` is that of a thread of the task's process, in its own PID namespace. */
bool libc_is_thread(const Task *task, uint32_t id);
