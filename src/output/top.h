/* The live view: threads and the hottest functions, on the terminal. */
#pragma once

#include "analysis/report.h"

typedef struct Top Top;

typedef enum {
    TOP_NOTHING,
    TOP_QUIT,
    TOP_RESET,
    TOP_SAVE,
} TopRequest;

/* Takes over the terminal. Returns NULL if it cannot be drawn on. */
Top *top_new(void);
/* Puts the terminal back as it was. */
void top_free(Top *top);

/* Whether the user has frozen the screen, so that the report that it shows must be kept. */
bool top_is_paused(const Top *top);

/* `report` must last until the next call. */
void top_show(Top *top, const Report *report);
/* Sets the message on the last line. */
void top_say(Top *top, const char *message);

/* Waits up to `timeout_ms` for keys, deals with them, and returns what is left to the caller. */
TopRequest top_read_keys(Top *top, int timeout_ms);
