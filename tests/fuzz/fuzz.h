/* What the libFuzzer harnesses share. fuzz.mk says how to run them, and how to add one. */
#pragma once

#include "base/bytes.h"
#include "runtimes/runtime.h"

/* Each harness defines this. It must survive any input, and free all that it allocates. */
void fuzz(Bytes input);

/* A harness may define this, to replace libFuzzer's mutations. Returns the new size. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Returns the path of a file in memory that holds `input`, until the next call. */
const char *fuzz_file(Bytes input);

/* A RuntimeHost with an empty profile, and a process that has nothing but a view of files. */
RuntimeHost *fuzz_host_new(void);
void fuzz_host_free(RuntimeHost *host);

/* Aborts unless `code`, which was looked up by `address`, is NULL or contains that address. */
void fuzz_check_code(const ManagedCode *code, uint64_t address);

/* Loads `input` as `stackshot report` does, and writes its report and findings in every format. */
void fuzz_report(Bytes input);

/* A custom mutator that mostly keeps the syntax of JSON and of folded stacks intact. */
size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t max_size, unsigned seed);
