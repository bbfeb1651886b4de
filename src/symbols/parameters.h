/* A function's parameters at one address: their types, and where their values are. */
#pragma once

#include "symbols/debug_info.h"

typedef enum {
    VALUE_OTHER, /* a structure or the like */
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_BOOLEAN,
    VALUE_CHARACTER,
    VALUE_FLOAT,
    VALUE_ENUMERATION,
    VALUE_POINTER,
    VALUE_STRING,
} ValueSort;

typedef struct {
    ValueSort sort;
    unsigned size;
    Dwarf_Die die;
} ValueType;

typedef struct {
    const Dwarf_Op *ops;
    size_t count; /* 0 if there is none */
    Dwarf_Attribute attribute;
} Expression;

typedef struct {
    const char *name;
    unsigned call; /* which of the calls at the address has it; 0 is the innermost */
    ValueType type;
    Expression location;
    bool is_constant;
    bool needs_prologue; /* its one location for the whole function holds only after that */
    uint64_t constant;
} Parameter;

typedef struct {
    GArray *parameters; /* Parameter; what they point to is the DWARF's */
    Dwarf_Die function;
    Expression frame_base;
    uint64_t body; /* where the prologue ends; 0 if unknown */
    bool is_in_prologue;
} Signature;

/* It has no parameters if nothing is known of the address. */
Signature *signature_new(DebugInfo *info, uint64_t address);
void signature_free(Signature *signature);

/*
 * For a caller's signature: how to work out what the call that returns to `return_address` put
 * into a register. Empty unless that call was to `callee` itself, with no tail call between.
 */
Expression signature_passed_value(Signature *caller, uint64_t return_address, Signature *callee,
                                  unsigned register_number);

/* The name of the enumerator with that value; NULL if there is none. */
const char *enumerator_name(const ValueType *type, uint64_t value);
