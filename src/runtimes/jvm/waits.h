/* What a thread of the JVM is called, what it waits for, and whether it has stopped the others. */
#pragma once

#include "runtimes/jvm/jvm.h"

/* As RuntimeClass.inspect. */
void jvm_inspect(Jvm *jvm, Task *task, const GArray *frames, RuntimeThreadState *state);
