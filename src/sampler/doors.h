/* The functions through which a process gets memory, and what one call of them asks for. */
#pragma once

#include "runtimes/mono.h"
#include "sampler/stacks.h"
#include "target/tripwire.h"

enum {
    MOST_DOORS = 5,
};

typedef enum {
    ASKS_SIZE,
    ASKS_COUNT_AND_SIZE,
    ASKS_NEW_SIZE,
    ASKS_OBJECT,
    ASKS_ARRAY,
    ASKS_STRING,
} Request;

typedef struct {
    Range code;
    uint64_t second_instruction; /* 0 if unknown */
    Request request;
} Door;

typedef struct {
    unsigned count;
    Door list[MOST_DOORS];
    const Mono *mono;   /* if they are its allocators */
    bool lacks_runtime; /* the one for Mono's own allocations, which only a debug file tells of */
    bool may_grow;      /* some have yet to be loaded or compiled */
} Doors;

/* Mono's managed allocators if the process has Mono, and otherwise its malloc's. May be none. */
Doors doors_find(const ProcessCode *code);

/* The bytes that a hit at that door asks for. `vtable` gets that of a managed object, or 0. */
uint64_t door_read_request(const Doors *doors, const Door *door, const Arch *arch, const Hit *hit,
                           uint64_t *vtable);

/* Whether the address is in one of them, which a call from there has been counted at already. */
bool doors_contain(const Doors *doors, uint64_t address);
