/* A Top is the ncurses screen of `stackshot top`: a live list of threads and hot functions. */
#pragma once

#include "analysis/report.h"

typedef struct Top Top;

typedef enum {
    TOP_NOTHING,
    TOP_QUIT,
    TOP_RESET,
    TOP_SAVE,
} TopRequest;

/* Takes over the terminal. Returns NULL if ncurses cannot use it. */
Top *top_new(void);
/* Puts the terminal back as it was. */
void top_free(Top *top);

/* Whether the user has paused the screen. The caller must then keep the current report alive. */
bool top_is_paused(const Top *top);

/* Draws `report`, which must stay valid until the next call. */
void top_show(Top *top, const Report *report);
/* Sets the message on the last line. */
void top_set_message(Top *top, const char *message);

/*
 * Waits up to `timeout_ms` for keys and handles them. Returns any action that the caller must take.
 */
TopRequest top_read_keys(Top *top, int timeout_ms);
