/* libuv's default loop, which is the event loop of Node's main thread. */
#pragma once

#include "runtimes/v8/v8.h"

/* Whether the loop is known not to have begun a turn since the last call. */
bool v8_loop_is_in_same_turn(V8 *v8);
