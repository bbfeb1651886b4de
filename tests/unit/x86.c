/* The instruction decoder and the frame tracer, against objdump and the compiler's own CFI. */
#include <dlfcn.h>
#include <dwarf.h>
#include <unistd.h>

#include "arch/x86.h"
#include "support/suites.h"
#include "unwind/rules.h"

static const char *libc_path(void)
{
    Dl_info info;
    ck_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info));
    return info.dli_fname;
}

TEST(lengths_agree_with_objdump_over_all_of_libc)
{
    g_autoptr(Program) listing =
        program_run("objdump -d --insn-width=15 -j .text %s | cut -sf2", libc_path());
    char *rest = (char *)program_output(listing);
    unsigned checked = 0;
    for (char *line; (line = strsep(&rest, "\n")) && line[0]; checked++) {
        uint8_t bytes[16] = {0};
        size_t size = 0;
        for (char *at = line; size < 15 && g_ascii_isxdigit(at[0]); at += 3)
            bytes[size++] = (uint8_t)g_ascii_strtoull(at, NULL, 16);
        X86Instruction instruction;
        bool joins_fwait = bytes[0] == 0x9b; /* objdump merges fwait with the next instruction */
        if (!joins_fwait &&
            (!x86_decode((Bytes){bytes, size, 0}, 8, &instruction) || instruction.length != size))
            ck_abort_msg("wrong length for %s", line);
    }
    ck_assert_uint_gt(checked, 100000);
}

/* Returns -1 unless the CFI gives the frame's size as a constant. */
static int64_t depth_by_cfi(Module *module, uint64_t address)
{
    g_autofree Dwarf_Frame *frame = module_frame_at(module, address);
    Dwarf_Op *cfa;
    size_t count;
    bool from_sp = frame && dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 &&
                   cfa->atom == DW_OP_bregx && cfa->number == arch_x86_64.sp;
    return from_sp ? (int64_t)cfa->number2 : -1;
}

TEST(traced_frame_sizes_agree_with_cfi_at_calls_in_libc)
{
    g_autoptr(FileView) files = file_view_new(getpid());
    Module *module = module_new(libc_path(), elf_file_from_fd(open_regular_file(libc_path())),
                                files, &(SymbolOptions){0});
    RuleCache *cache = rule_cache_new();
    g_autoptr(Program) calls =
        program_run("objdump -d -j .text %s | grep -P '\\tcall '", libc_path());
    unsigned agreed = 0, differed = 0, all = 0;
    for (char *rest = (char *)program_output(calls), *line;
         (line = strsep(&rest, "\n")) && line[0];) {
        uint64_t address = g_ascii_strtoull(line, NULL, 16);
        int64_t depth = depth_by_cfi(module, address);
        if (depth < 0)
            continue;
        const FrameLayout *layout = rule_cache_layout(
            cache, &arch_x86_64, rule_cache_get(cache, &arch_x86_64, module, address));
        all++;
        agreed += layout && !layout->sp_varies && layout->sp_depth == depth;
        differed += layout && !layout->sp_varies && layout->sp_depth != depth;
    }
    ck_assert_msg(agreed > all * 0.9 && differed <= all / 1000, "%u agreed and %u differed, of %u",
                  agreed, differed, all);
    rule_cache_free(cache);
    module_free(module);
}

TEST(a_frame_that_grows_at_run_time_is_not_given_a_size)
{
    /* push rbp; mov rbp,rsp; sub rsp,0x20; sub rsp,rax; call; leave; ret */
    static const uint8_t bytes[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20, 0x48,
                                    0x29, 0xc4, 0xe8, 0,    0,    0,    0,    0xc9, 0xc3};
    Bytes code = {bytes, sizeof bytes, 0x1000};
    FrameLayout layout;
    ck_assert(arch_x86_64.trace_frame(code, 0x1008, &layout));
    ck_assert(!layout.sp_varies && layout.sp_depth == 0x30 && layout.fp_depth == 16);
    ck_assert(arch_x86_64.trace_frame(code, 0x100f, &layout));
    ck_assert(layout.sp_varies && layout.saved_fp_depth == 16);
    ck_assert(arch_x86_64.trace_frame(code, 0x1011, &layout));
    ck_assert(!layout.sp_varies && layout.sp_depth == 8 && layout.saved_fp_depth == 0);
}

TEST(random_bytes_give_no_impossible_layout)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned impossible = 0;
    for (int round = 0; round < 20000; round++) {
        size_t size = (size_t)g_rand_int_range(random, 1, 200);
        g_autofree uint8_t *bytes = g_malloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)g_rand_int(random);
        FrameLayout layout;
        uint64_t pc = (uint64_t)g_rand_int_range(random, 0, 220);
        impossible += arch_x86_64.trace_frame((Bytes){bytes, size, 0}, pc, &layout) &&
                      (pc >= size || layout.sp_depth < 8);
    }
    ck_assert_uint_eq(impossible, 0);
}
