/* Finding the first argument of a system call that has returned. */
#include "arch/aarch64.h"
#include "support/suites.h"

#define SVC 0xd4000001
#define SET_NUMBER 0xd28002c8 /* mov x8, #22 */
#define FROM_X21 0xaa1503e0   /* mov x0, x21 */
#define OTHER_MOVE 0xaa1403e2 /* mov x2, x20 */

static const struct {
    uint32_t code[4]; /* the call follows */
    uint64_t argument;
} cases[] = {
    {{OTHER_MOVE, FROM_X21, OTHER_MOVE, SET_NUMBER}, 0x1ffffff21},
    {{OTHER_MOVE, 0x2a1503e0, OTHER_MOVE, SET_NUMBER}, 0xffffff21},         /* mov w0, w21 */
    {{OTHER_MOVE, 0x93407ea0, OTHER_MOVE, SET_NUMBER}, 0xffffffffffffff21}, /* sxtw x0, w21 */
    {{OTHER_MOVE, 0x910043e0, OTHER_MOVE, SET_NUMBER}, 0x7010},             /* add x0, sp, #16 */
    {{OTHER_MOVE, FROM_X21, 0xaa0203f5, SET_NUMBER}, UNKNOWN_ARGUMENT},     /* then mov x21, x2 */
    {{OTHER_MOVE, FROM_X21, 0x94000100, SET_NUMBER}, UNKNOWN_ARGUMENT},     /* then a call */
    {{0x34000065, FROM_X21, OTHER_MOVE, SET_NUMBER}, UNKNOWN_ARGUMENT},     /* a jump past it */
    {{OTHER_MOVE, 0x93407c00, OTHER_MOVE, SET_NUMBER}, UNKNOWN_ARGUMENT},   /* sxtw x0, w0 */
    {{OTHER_MOVE, OTHER_MOVE, OTHER_MOVE, SET_NUMBER}, UNKNOWN_ARGUMENT},
};

TEST_EACH(the_first_argument_is_found_only_where_it_is_certain, G_N_ELEMENTS(cases))
{
    uint32_t code[5] = {[4] = SVC};
    memcpy(code, cases[_i].code, sizeof cases[_i].code);
    Registers registers = {.pc = 0x1000 + sizeof code,
                           .value = {[21] = 0x1ffffff21, [AARCH64_SP] = 0x7000}};
    Bytes around = {(const uint8_t *)code, sizeof code, 0x1000};
    ck_assert_uint_eq(aarch64_find_first_argument(around, &registers), cases[_i].argument);
}

/* Two stubs of 24 bytes, as -z force-bti makes: bti c; adrp x16; ldr x17; add x16; br x17; nop. */
TEST_EACH(each_instruction_of_a_long_plt_stub_leads_to_its_own_slot, 5)
{
    static const uint32_t stubs[] = {0xd503245f, 0xb0000010, 0xf9400211, 0x91000210,
                                     0xd61f0220, 0xd503201f, 0xd503245f, 0xb0000010,
                                     0xf9400611, 0x91002210, 0xd61f0220, 0xd503201f};
    Bytes section = {(const uint8_t *)stubs, sizeof stubs, 0x400};
    for (size_t stub = 0; stub < 2; stub++) {
        Bytes before = {section.data, (6 * stub + (size_t)_i) * sizeof *stubs, section.address};
        uint64_t start = arch_aarch64.stub_start(before);
        ck_assert_uint_eq(arch_aarch64.stub_slot(bytes_after(section, start - section.address), 0),
                          0x1000 + 8 * stub);
    }
}
