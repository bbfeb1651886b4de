/* A CpuLoad tells how much idle time the CPUs have had lately, from /proc/stat. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct CpuLoad CpuLoad;

CpuLoad *cpu_load_new(void);
void cpu_load_free(CpuLoad *load);
/* Ends one interval and begins the next. */
void cpu_load_update(CpuLoad *load);

typedef struct {
    unsigned allowed_cpus, all_cpus;
    int64_t offered_ns; /* the allowed CPUs' time in the last interval, less stolen time */
    int64_t idle_ns;    /* the part of that which was idle, or stackshot's */
} CpuSpare;

/* For the CPUs in that thread's affinity mask. All zeros if the thread has gone. */
CpuSpare cpu_load_spare(const CpuLoad *load, pid_t tid);
