/* Recognises x86 call instructions, and the PLT stubs that calls go through. */
#include "arch/x86.h"

enum {
    OP_CALL = 0xe8,
    OP_INDIRECT = 0xff,
    INDIRECT_CALL = 2,
    INDIRECT_JMP = 4,
    CALL_SIZE = 5,
    MAX_INDIRECT_CALL_SIZE = 7,
};

bool x86_ends_with_call(Bytes code, unsigned word_size, uint64_t *callee)
{
    X86Instruction last;
    *callee = 0;
    if (x86_decode_last(code, CALL_SIZE, word_size, &last) && last.opcode == OP_CALL) {
        *callee = code.address + code.size + (uint64_t)last.immediate;
        return true;
    }
    for (unsigned length = 2; length <= MAX_INDIRECT_CALL_SIZE; length++)
        if (x86_decode_last(code, length, word_size, &last) && last.opcode == OP_INDIRECT &&
            (last.reg & 7) == INDIRECT_CALL)
            return true;
    return false;
}

/* The slot's address is relative to rip on x86-64. On i386 it is absolute, or relative to ebx. */
uint64_t x86_stub_slot(Bytes code, unsigned word_size, uint64_t got_address)
{
    X86Instruction next;
    while (x86_decode(code, word_size, &next)) {
        code = bytes_after(code, next.length);
        if (next.opcode != OP_INDIRECT || next.rm != X86_NO_REGISTER ||
            ((next.reg & 7) != INDIRECT_JMP && (next.reg & 7) != INDIRECT_CALL))
            continue;
        if (word_size == 8 && next.base == X86_NO_REGISTER)
            return code.address + (uint64_t)next.displacement;
        if (word_size == 4 && (next.base == X86_NO_REGISTER || next.base == X86_RBX))
            return (uint32_t)((next.base == X86_RBX ? got_address : 0) +
                              (uint64_t)next.displacement);
    }
    return 0;
}
