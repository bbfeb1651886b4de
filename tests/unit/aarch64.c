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
    Code around = {(const uint8_t *)code, sizeof code, 0x1000};
    ck_assert_uint_eq(aarch64_find_first_argument(around, &registers), cases[_i].argument);
}
