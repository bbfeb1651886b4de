/* The note on the module whose missing names or lines hide the most. */
#pragma once

#include "analysis/report.h"

/*
 * Returns the note, which the caller frees. NULL if better symbols would change little: the user's
 * own lines are known, few samples lack them, or another note explains the module.
 */
char *report_symbol_hint(const Report *report);

/* Whether one of the profile's notes only names a module's package, and is not for showing. */
bool note_names_package(const char *note);
