/*
 * Recovers the first argument of a system call that has returned. The result overwrites x0, and
 * ptrace does not expose the kernel's orig_x0. But the code before the svc has often copied the
 * argument from another register, which still holds it.
 */
#include "arch/aarch64.h"

enum {
    MAX_MOVE_DISTANCE = 12, /* instructions before the call */
    ZERO_REGISTER = 31,
};

/* Whether the instruction does not branch, and writes no register but the one in bits 0 to 4. */
static bool is_simple(uint32_t instruction)
{
    return (instruction & 0x1c000000) == 0x10000000 || /* data processing, immediate */
           (instruction & 0x0e000000) == 0x0a000000 || /* data processing, register */
           (instruction & 0xbfc00000) == 0xb9400000;   /* ldr without writeback */
}

/*
 * Returns the value that a mov, sxtw or add wrote, or UNKNOWN_ARGUMENT. `changed` has a bit for
 * each register that has been written since that instruction.
 */
static uint64_t value_moved_by(uint32_t instruction, const Registers *registers, uint64_t changed)
{
    bool is_move = (instruction & 0x7fe0ffe0) == 0x2a0003e0;
    bool is_widening = (instruction & 0xfffffc00) == 0x93407c00; /* sxtw */
    bool is_add = (instruction & 0xffc00000) == 0x91000000;
    unsigned source = aarch64_field(instruction, is_move ? 16 : 5, 5);
    if (!(is_move || is_widening || is_add) || changed >> source & 1 ||
        (source == ZERO_REGISTER && !is_add))
        return UNKNOWN_ARGUMENT;
    uint64_t value = registers->value[source];
    if (is_move)
        return aarch64_field(instruction, 31, 1) ? value : (uint32_t)value;
    return is_add ? value + aarch64_field(instruction, 10, 12) : (uint64_t)(int64_t)(int32_t)value;
}

static bool is_jumped_into(Bytes code, uint64_t start, uint64_t end)
{
    for (; code.size > 0; code = bytes_after(code, AARCH64_INSTRUCTION_SIZE)) {
        uint64_t target = aarch64_jump_target(code);
        if (target >= start && target < end)
            return true;
    }
    return false;
}

uint64_t aarch64_find_first_argument(Bytes around, const Registers *registers)
{
    size_t call = (registers->pc - around.address) / AARCH64_INSTRUCTION_SIZE - 1;
    uint64_t changed = 1;
    for (size_t back = 1; back <= MAX_MOVE_DISTANCE && back <= call; back++) {
        uint32_t instruction = aarch64_instruction(around, call - back);
        unsigned destination = aarch64_field(instruction, 0, 5);
        if (!is_simple(instruction))
            break;
        if (destination == 0)
            return is_jumped_into(around, registers->pc - back * AARCH64_INSTRUCTION_SIZE,
                                  registers->pc)
                       ? UNKNOWN_ARGUMENT
                       : value_moved_by(instruction, registers, changed);
        changed |= UINT64_C(1) << destination;
    }
    return UNKNOWN_ARGUMENT;
}
