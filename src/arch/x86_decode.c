/* Decodes an x86 instruction's length and operands: enough to follow the stack pointer. */
#include "arch/x86.h"

#include <string.h>

enum {
    MAX_INSTRUCTION_SIZE = 15,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/*
 * What follows each opcode, sixteen opcodes to a string:
 *   .  nothing      m  ModRM            b  imm8     B  ModRM, imm8    w  imm16    e  imm16, imm8
 *   z  imm16/32     Z  ModRM, imm16/32  r  rel32    v  imm16/32/64    a  address
 *   g, G  ModRM, and for `test` an imm8 or imm16/32       p  a prefix     x  invalid
 */
static const char one_byte_forms[16][17] = {
    "mmmmbzxxmmmmbzxx", "mmmmbzxxmmmmbzxx", "mmmmbzpxmmmmbzpx", "mmmmbzpxmmmmbzpx",
    "pppppppppppppppp", "................", "xxxmppppzZbB....", "bbbbbbbbbbbbbbbb",
    "BZxBmmmmmmmmmmmm", "..........x.....", "aaaa....bz......", "bbbbbbbbvvvvvvvv",
    "BBw.xxBZe.w..bx.", "mmmmxxx.mmmmmmmm", "bbbbbbbbrrxb....", "p.pp..gG......mm",
};
static const char escaped_forms[16][17] = {
    "mmmmx.....x.xm.B", "mmmmmmmmmmmmmmmm", "mmmmxxxxmmmmmmmm", "......x.xxxxxxxx",
    "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmBBmmmm",
    "rrrrrrrrrrrrrrrr", "mmmmmmmmmmmmmmmm", "...mBmxx...mBmmm", "mmmmmmmmmmBmmmmm",
    "mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};

/* A read past the end gives zeros, so the length need be checked only once, at the end. */
typedef struct {
    Bytes code;
    unsigned position;
    unsigned rex;
    bool is_32_bit, short_operands, short_addresses;
} Decoder;

static uint8_t take_byte(Decoder *decoder)
{
    return bytes_u8(decoder->code, decoder->position++);
}

static int64_t take_signed(Decoder *decoder, unsigned size)
{
    int64_t value = bytes_int(decoder->code, decoder->position, size);
    decoder->position += size;
    return value;
}

static char form_of(const char forms[16][17], uint8_t opcode)
{
    return forms[opcode >> 4][opcode & 15];
}

/*
 * The table is for 64-bit mode, which reuses the opcodes of inc and dec as REX prefixes and drops
 * some others, such as pusha. In 32-bit mode all of those are one-byte instructions.
 */
static char one_byte_form(const Decoder *decoder, uint8_t opcode)
{
    char form = form_of(one_byte_forms, opcode);
    bool was_dropped = form == 'x' && opcode < 0x62;
    return decoder->is_32_bit && (was_dropped || (opcode & 0xf0) == 0x40) ? '.' : form;
}

static void take_prefixes(Decoder *decoder)
{
    while (one_byte_form(decoder, bytes_u8(decoder->code, decoder->position)) == 'p') {
        uint8_t prefix = take_byte(decoder);
        decoder->rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
        decoder->short_operands |= prefix == 0x66;
        decoder->short_addresses |= prefix == 0x67;
    }
}

/* Takes the opcode after a VEX or EVEX prefix that selects opcode map `map`. */
static char take_vector_opcode(Decoder *decoder, unsigned map, unsigned prefix_bytes_left)
{
    decoder->position += prefix_bytes_left;
    uint8_t opcode = take_byte(decoder);
    if (map == 1)
        return (opcode & 0xfc) == 0x78 ? 'm' : form_of(escaped_forms, opcode);
    return map == 3 ? 'B' : 'm';
}

/* Returns the opcode's form. */
static char take_opcode(Decoder *decoder, X86Instruction *instruction)
{
    uint8_t first = take_byte(decoder);
    uint8_t second = bytes_u8(decoder->code, decoder->position);
    instruction->opcode = X86_OTHER;
    switch (first) {
    case 0xc5:
        return take_vector_opcode(decoder, 1, 1);
    case 0xc4:
        return take_vector_opcode(decoder, second & 31, 2);
    case 0x62:
        return take_vector_opcode(decoder, second & 7, 3);
    case 0x0f:
        if (second == 0x38 || second == 0x3a)
            return take_vector_opcode(decoder, second == 0x38 ? 2 : 3, 1);
        instruction->opcode = X86_ESCAPED + take_byte(decoder);
        return form_of(escaped_forms, second);
    default:
        instruction->opcode = first;
        return one_byte_form(decoder, first);
    }
}

static int extend_register(const Decoder *decoder, unsigned number, unsigned rex_bit)
{
    return (int)(number & 7) | (decoder->rex & rex_bit ? 8 : 0);
}

static void take_modrm(Decoder *decoder, X86Instruction *instruction)
{
    unsigned modrm = take_byte(decoder);
    unsigned mode = modrm >> 6;
    instruction->reg = extend_register(decoder, modrm >> 3, REX_R);
    if (mode == 3) {
        instruction->rm = extend_register(decoder, modrm, REX_B);
        return;
    }
    unsigned base = modrm & 7;
    bool indexed = false;
    if (base == X86_RSP) {
        unsigned sib = take_byte(decoder);
        base = sib & 7;
        indexed = extend_register(decoder, sib >> 3, REX_X) != X86_RSP;
    }
    bool baseless = mode == 0 && base == X86_RBP;
    if (!baseless && !indexed)
        instruction->base = extend_register(decoder, base, REX_B);
    instruction->displacement = (int32_t)take_signed(decoder, baseless || mode == 2 ? 4 : mode);
}

static unsigned immediate_size(const Decoder *decoder, char form, const X86Instruction *instruction)
{
    unsigned word = decoder->short_operands && !(decoder->rex & REX_W) ? 2 : 4;
    bool is_test = (instruction->reg & 7) < 2;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'r':
        return 4;
    case 'z':
    case 'Z':
        return word;
    case 'v':
        return decoder->rex & REX_W ? 8 : word;
    case 'a':
        return (decoder->is_32_bit ? 4 : 8) / (decoder->short_addresses ? 2 : 1);
    case 'g':
        return is_test ? 1 : 0;
    case 'G':
        return is_test ? word : 0;
    default:
        return 0;
    }
}

bool x86_decode(Bytes code, unsigned word_size, X86Instruction *instruction)
{
    Decoder decoder = {.code = bytes_slice(code, 0, MAX_INSTRUCTION_SIZE),
                       .is_32_bit = word_size == 4};
    if (code.size == 0)
        return false;
    *instruction = (X86Instruction){
        .reg = X86_NO_REGISTER,
        .rm = X86_NO_REGISTER,
        .base = X86_NO_REGISTER,
    };

    take_prefixes(&decoder);
    char form = take_opcode(&decoder, instruction);
    instruction->wide = decoder.is_32_bit ? !decoder.short_operands : decoder.rex & REX_W;
    instruction->opcode_register = extend_register(&decoder, instruction->opcode, REX_B);
    if (strchr("mBZgG", form))
        take_modrm(&decoder, instruction);
    instruction->immediate = take_signed(&decoder, immediate_size(&decoder, form, instruction));
    instruction->length = decoder.position;
    return form != 'x' && decoder.position <= decoder.code.size;
}

bool x86_decode_last(Bytes code, unsigned length, unsigned word_size, X86Instruction *instruction)
{
    return length <= code.size &&
           x86_decode(bytes_after(code, code.size - length), word_size, instruction) &&
           instruction->length == length;
}
