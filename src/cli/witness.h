/*
 * Telling a signal sent to stackshot from one sent to its whole process group, which the program
 * has had already. The kernel does not say, so a process in the group does nothing but notice.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket; /* -1 if there is no witness */
} Witness;

/* Call it with the signals of interest blocked, and before any thread is started. */
Witness witness_start(void);
void witness_clear(Witness *witness);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Witness, witness_clear)

/* Whether the witness has had this signal since it was last asked. */
bool witness_saw(const Witness *witness, int number);
