/* The GError domain for errors about a target. A message is the cause, a newline and the remedy. */
#pragma once

#include <glib.h>

#define TARGET_ERROR (g_quark_from_static_string("stackshot-target-error"))

typedef enum {
    TARGET_ERROR_FAILED,
    TARGET_ERROR_ENDED, /* there is no such process, or only its zombie */
    TARGET_ERROR_COMMAND_NOT_FOUND,
    TARGET_ERROR_COMMAND_NOT_RUNNABLE,
} TargetError;
