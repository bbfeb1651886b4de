/* Reading stackshot's JSON in tests. */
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

/* Follows a path such as "snapshots.0.threads". NULL if it leads nowhere. */
Json *json_at(const Json *value, const char *path);
/* "" for anything but a string. */
const char *text_at(const Json *value, const char *path);
long number_at(const Json *value, const char *path);

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared
#define FOR_EACH(item, value, path)                                                                \
    for (size_t item##_index = 0; item##_index < json_array_size(json_at(value, path));            \
         item##_index++)                                                                           \
        for (const Json *item = json_array_get(json_at(value, path), item##_index); item;          \
             (item) = NULL)
// NOLINTEND(bugprone-macro-parentheses)

/* The thread of this name in a snapshot; fails the test if there is none. */
const Json *thread_named(const Json *snapshot, const char *name);
/* The innermost frame whose function's name contains `part`; NULL if there is none. */
const Json *frame_with(const Json *thread, const char *part);
/* The functions of a stack, as "inner < outer". The caller frees it. */
char *chain_of(const Json *thread);
/* A member of the summary's row for `function`, such as "total"; 0 if it has no row. */
long cost_of(const Json *document, const char *function, const char *member);

/* The number of the line of tests/targets/`file` that is marked "at:`mark`". */
int marked_line(const char *file, const char *mark);
/* Asserts that the stack is complete and has `chain`, written as chain_of does, in it. */
void assert_whole_stack(const Json *thread, const char *chain);
