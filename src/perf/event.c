#include "perf/event.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int leader)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

uint64_t perf_event_count(int fd)
{
    uint64_t count;
    return read(fd, &count, sizeof count) == sizeof count ? count : 0;
}

struct perf_event_attr perf_event_timer(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 10 * NS_PER_US,
        .disabled = true,
    };
}

struct perf_event_attr perf_event_dummy(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = true,
    };
}

void perf_event_use_our_clock(struct perf_event_attr *attributes)
{
    attributes->use_clockid = true;
    attributes->clockid = CLOCK_MONOTONIC;
    attributes->sample_type |= PERF_SAMPLE_TIME;
}

static uint64_t register_mask(const Arch *arch)
{
    uint64_t mask = 0;
    for (unsigned i = 0; i <= arch->register_count; i++)
        mask |= UINT64_C(1) << arch->sample_slots[i];
    return mask;
}

void perf_event_want_user_state(struct perf_event_attr *attributes, const Arch *arch,
                                uint32_t stack_size)
{
    attributes->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes->sample_regs_user = register_mask(arch);
    attributes->sample_stack_user = stack_size;
}

/* `values` has 8 bytes for each bit of the mask, lowest bit first. Returns the bytes after them. */
static Bytes read_registers(Bytes values, const Arch *arch, Registers *registers)
{
    uint64_t mask = register_mask(arch);
    *registers = (Registers){0};
    for (unsigned i = 0; i <= arch->register_count; i++) {
        uint64_t below = mask & ((UINT64_C(1) << arch->sample_slots[i]) - 1);
        uint64_t value =
            bytes_uint(values, sizeof value * __builtin_popcountll(below), arch->word_size);
        if (i < arch->register_count)
            registers_set(registers, i, value);
        else
            registers->pc = value;
    }
    return bytes_after(values, sizeof mask * __builtin_popcountll(mask));
}

/*
 * The layout: an ABI word, the registers, the stack buffer's size, the buffer, and its used size.
 */
bool perf_sample_read_user_state(Bytes rest, const Arch *arch, Registers *registers,
                                 StackCopy *stack)
{
    if (bytes_u64(rest, 0) == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    rest = read_registers(bytes_after(rest, sizeof(uint64_t)), arch, registers);
    Bytes buffer = bytes_slice(rest, sizeof(uint64_t), bytes_u64(rest, 0));
    Bytes used = bytes_slice(buffer, 0, bytes_u64(rest, sizeof(uint64_t) + buffer.size));
    *stack = (StackCopy){
        .address = registers->value[arch->sp], .size = used.size, .bytes = (uint8_t *)used.data};
    return true;
}
