/* The tables behind a profile's interned values. Private to this folder. */
#pragma once

#include "profile/profile.h"

Interned *interned_new(void);
void interned_free(Interned *interned);
