/* What a blocked thread is waiting for. */
#pragma once

#include "profile/profile.h"
#include "unwind/unwind.h"

/* `frames` (RawFrame) is the task's stack. Returns NULL if it is not blocked on anything known. */
const Wait *wait_identify(Profile *profile, Task *task, const GArray *frames);
