/* What a core file holds. It may be cut short, or damaged in any way. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <sys/types.h>

#include "arch/arch.h"

typedef struct {
    uint64_t start, end;      /* first, as in a Range */
    uint64_t offset, present; /* where its bytes are in the core, and how many of them */
    bool readable, executable;
} CoreSegment;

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
    GArray *threads;  /* CoreThread; the first is the one that got the signal */
    GArray *segments; /* CoreSegment, by address */
    GArray *mappings; /* CoreMapping: the files, if the core lists them */
    uint64_t entry, vdso;
    int signal; /* 0 if a debugger made the core */
    bool has_fault_address;
    uint64_t fault_address;
    uint64_t size, missing_size;
    int fd;
} CoreFile;

/* Returns NULL, with an error, if not even one thread can be had from it. */
CoreFile *core_file_open(const char *path, GError **error);
void core_file_free(CoreFile *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoreFile, core_file_free)

/* Returns how many bytes came before the first that the core lacks. */
size_t core_file_read(const CoreFile *core, uint64_t address, void *buffer, size_t size);
