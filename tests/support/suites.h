/* Registering tests. Each file is one suite: CK_RUN_SUITE=capture runs only capture.c. */
#pragma once

#include "support/machine.h"
#include "support/program.h"

/* Adds a test to the suite of `file`. Use TEST or TEST_EACH instead. */
void register_test(const char *file, const TTest *const *test, int count);

/* Defines a test that is run with `_i` from 0 to `count` - 1. */
#define TEST_EACH(name, count)                                                                     \
    static const TTest *name;                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        register_test(__FILE__, &(name), (int)(count));                                            \
    }                                                                                              \
    START_TEST(name)

#define TEST(name) TEST_EACH(name, 1)

/* Both --stop modes, for TEST_EACH(name, 2). */
#define STOP_MODE(index) ((index) % 2 ? "--stop all" : "--stop running")
