/* What the name of a Java method, as "java.util.HashMap.get", says about whose code it is. */
#pragma once

#include <stdbool.h>

/* The note of a profile in which a JVM has virtual threads. */
#define VIRTUAL_THREADS_NOTE                                                                       \
    "A virtual thread is shown only while it is mounted, on its carrier. Those that wait are "     \
    "unmounted, and are not shown."

/* Whether it is the JDK's, or in the standard library of another language of the JVM. */
bool java_name_is_jdk(const char *name);
/* Whether it is that, or a well-known library's. Class files do not say which are the user's. */
bool java_name_is_library(const char *name);
/* Whether the JDK generated it to link a lambda or a method handle. Stack traces omit those. */
bool java_name_is_hidden(const char *name);
