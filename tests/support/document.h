/*
 * Reading stackshot's JSON in tests. A member that is missing, or is of another type, fails the
 * test. Where absence is expected, use json_find(), text_or_empty_at() or summary_row().
 */
#pragma once

#include <jansson.h>

#include "support/program.h"

typedef json_t Json;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Json, json_decref)

Json *json_parse(const char *text);
/* Runs `stackshot -f json --show all -p PID OPTIONS`, which must succeed. */
Json *sample(const Program *target, const char *options);
/* Runs `stackshot run`, on a command that prints nothing and succeeds. */
Json *sample_run(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Follows a path such as "snapshots.0.threads". Returns NULL if there is no such member. */
Json *json_find(const Json *value, const char *path);
/* The same, but the member must exist. It may be JSON's null. */
Json *json_at(const Json *value, const char *path);
const char *text_at(const Json *value, const char *path);
/* For a member that is a string or null. Returns "" for null. */
const char *text_or_empty_at(const Json *value, const char *path);
long number_at(const Json *value, const char *path);
double real_at(const Json *value, const char *path);
bool flag_at(const Json *value, const char *path);
/* The length of an array. */
size_t length_at(const Json *value, const char *path);

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared
#define FOR_EACH(item, value, path)                                                                \
    for (size_t item##_index = 0; item##_index < length_at(value, path); item##_index++)           \
        for (const Json *item = json_array_get(json_at(value, path), item##_index); item;          \
             (item) = NULL)
// NOLINTEND(bugprone-macro-parentheses)

/* The thread of this name in a snapshot; fails the test if there is none. */
const Json *thread_named(const Json *snapshot, const char *name);
/* The innermost frame whose function's name contains `part`; NULL if there is none. */
const Json *frame_with(const Json *thread, const char *part);
/* The functions of a stack, as "inner < outer". The caller frees it. */
char *chain_of(const Json *thread);
/* The first finding but for "Starved", which other work on the machine can make true of any target.
 */
const Json *first_own_finding(const Json *document);
/* The summary's row for `function`; NULL if there is none. */
const Json *summary_row(const Json *document, const char *function);
/* A number from that row, such as "total". The row must exist. */
long cost_of(const Json *document, const char *function, const char *member);

/* The number of the line of tests/targets/`file` that is marked "at:`mark`". */
int marked_line(const char *file, const char *mark);
/* Asserts that the stack is complete and has `chain`, written as chain_of does, in it. */
void assert_whole_stack(const Json *thread, const char *chain);

typedef struct {
    const char *thread, *kind;
    const char *object; /* a glob */
    const char *holder; /* the name of a thread or a program; NULL for none */
} ExpectedWait;

/* Asserts that a thread of the snapshot has that wait. */
void assert_wait(const Json *snapshot, const ExpectedWait *expected);
