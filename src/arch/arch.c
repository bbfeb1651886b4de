#include "arch/arch.h"

#include <elf.h>
#include <glib.h>

static const Arch *const descriptors[] = {&arch_x86_64, &arch_i386, &arch_aarch64};

const Arch *arch_for_elf(unsigned machine, unsigned elf_class)
{
    unsigned word_size = elf_class == ELFCLASS64 ? 8 : 4;
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i]->elf_machine == machine && descriptors[i]->word_size == word_size)
            return descriptors[i];
    return NULL;
}

const Arch *arch_native(void)
{
#if defined(__x86_64__)
    return &arch_x86_64;
#elif defined(__aarch64__)
    return &arch_aarch64;
#else
#error "stackshot has no descriptor for this CPU"
#endif
}

Syscall arch_syscall_in_registers(const Arch *arch, const Registers *registers, long number)
{
    Syscall call = {.number = number};
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        call.args[i] = registers->value[arch->syscall_argument_registers[i]];
    return call;
}

long arch_syscall_number(const Arch *arch, const char *name)
{
    enum {
        MAX_SYSCALL_NUMBER = 512
    };
    for (long number = 0; number < MAX_SYSCALL_NUMBER; number++)
        if (arch->syscall_name(number) && strcmp(arch->syscall_name(number), name) == 0)
            return number;
    return NO_SYSCALL;
}
