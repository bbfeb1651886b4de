/*
 * Spins in code of its own making, in the shape of a trampoline of Python 3.12, and says where
 * that is. It can also pass for a build of Mono that is not laid out as expected.
 */
#include <sys/mman.h>

#include "target.h"

static long rubbish[128] = {1, 2, 3};
static void *volatile domain;

void *mono_get_root_domain(void);
FRAME void *mono_get_root_domain(void)
{
    return domain;
}

FRAME static void spin(void)
{
    for (;;)
        domain = domain;
}

FRAME int main(void)
{
    static const char code[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3"; /* it calls rdi */
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    domain = strcmp(program_invocation_short_name, "mono") == 0 ? rubbish : NULL;
    announce_ready();
    printf("%lx\n", (unsigned long)page);
    fflush(stdout);
    ((void (*)(void (*)(void)))page)(spin);
    return 0;
}
