/*
 * A CoreFile is what the notes and program headers of an ELF core file say: its threads, mapped
 * files, signal and memory segments. The file may be truncated, or damaged in any way.
 */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "process/dump.h"

typedef struct {
    uint64_t start, end, offset;
    char *path;
} CoreMapping;

typedef struct {
    pid_t tid;
    Regset regset;
} CoreThread;

typedef struct {
    const Arch *arch;
    uint64_t pointer_mask;
    pid_t pid;
    uid_t uid;
    gid_t gid;
    char name[17];
    GArray *threads;      /* CoreThread; the first is the one that got the signal */
    GArray *mappings;     /* CoreMapping: the files, if the core has NT_FILE */
    uint64_t entry, vdso; /* AT_ENTRY and AT_SYSINFO_EHDR */
    int signal;           /* 0 if a debugger made the core */
    bool has_fault_address;
    uint64_t fault_address;
    uint64_t size; /* of the file, in bytes */
    MemoryDump *memory;
} CoreFile;

/* Returns NULL, with an error, unless the file is a core with at least one thread's registers. */
CoreFile *core_file_open(const char *path, GError **error);
void core_file_free(CoreFile *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoreFile, core_file_free)
