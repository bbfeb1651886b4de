/* Interned holds the tables of a profile's interned values. Private to profile/. */
#pragma once

#include "profile/profile.h"

Interned *interned_new(void);
void interned_free(Interned *interned);
