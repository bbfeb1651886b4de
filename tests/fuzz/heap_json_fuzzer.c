/* Heap JSON. profile_load picks its reader by the first line, so the seeds decide the parser. */
#include "fuzz/fuzz.h"

void fuzz(Bytes input)
{
    fuzz_report(input);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return fuzz_mutate_text(data, size, max_size, seed);
}
