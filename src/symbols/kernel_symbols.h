/*
 * The names of the kernel's functions, from /proc/kallsyms. Reading that takes about 0.1 s, which
 * would leave a gap in the samples, so it is done on a thread of its own.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct KernelSymbols KernelSymbols;

/* Begins to read `path`, a file in the format of /proc/kallsyms. */
KernelSymbols *kernel_symbols_new(const char *path);
void kernel_symbols_free(KernelSymbols *symbols);

/* Whether they have been read, so that the functions below will not have to wait. */
bool kernel_symbols_are_ready(const KernelSymbols *symbols);
/* Whether the file had no addresses, as kernel.kptr_restrict brings about. */
bool kernel_symbols_are_hidden(KernelSymbols *symbols);
/* The function at `address`, without a suffix such as ".isra.0"; NULL if unknown. */
const char *kernel_symbols_find(KernelSymbols *symbols, uint64_t address);
