/* What the stack of a thread of Node says about its purpose. */
#pragma once

#include "profile/profile.h"

/* Whether any frame of the sample is of JavaScript that was read from V8. */
bool sample_is_javascript(const Sample *sample);
/* Whether the thread is inside Node's event loop, or inside a callback from that. */
bool sample_is_in_event_loop(const Sample *sample);
/* Whether it is a thread of the pool on which libuv does file I/O, DNS lookups and the like. */
bool sample_is_in_libuv_pool(const Sample *sample);
/* Whether it is one of those, or another thread that Node starts for itself. */
bool sample_is_node_helper(const Sample *sample);
