/* Names and text, from the linker's form to the terminal's. */
#include "analysis/text.h"
#include "support/suites.h"
#include "symbols/demangle.h"

static const char *const symbols[][2] = {
    {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
    {"parse.isra.0", "parse"},
    {"parse.part.0.cold", "parse"},
    {"main.coldStart", "main.coldStart"},
    {"__strlen_avx2_rtm", "strlen"},
    {"__GI_raise", "raise"},
    {"my_sse_helper", "my_sse_helper"},
    {"_ZN4shop4Cart3addEi", "shop::Cart::add(int)"},
    {"_ZN4shop4Cart3addEi.constprop.0", "shop::Cart::add(int)"},
    {"_ZSt9call_onceIRFivEJEEvRSt9once_flagOT_DpOT0_",
     "std::call_once<int (&)()>(std::once_flag&, int (&)())"},
    {"_Z4makeIiESt8functionIFT_vEEv", "make<int>()"},
    {"_Z4findIiEPFvvET_", "find<int>(int)"},
    {"_Z3maxIiET_S0_S0_", "max<int>(int, int)"},
    {"_ZN3std6thread5sleep17h0123456789abcdefE", "std::thread::sleep"},
    {"_RNvNtCs1234_4shop4cart3add", "shop::cart::add"},
    {"_Znot_mangled", "_Znot_mangled"},
};

TEST_EACH(symbols_become_the_names_that_programmers_write, G_N_ELEMENTS(symbols))
{
    g_autofree char *name = readable_name(symbols[_i][0]);
    ck_assert_str_eq(name, symbols[_i][1]);
}

static const struct {
    const char *name;
    unsigned width;
    const char *fitted;
} fits[] = {
    {"shop::add(int)", 20, "shop::add(int)"},
    {"shop::Cart::add(std::vector<int> const&) const", 20, "shop::Cart::add"},
    {"std::map<std::string, std::vector<int> >::find(int)", 20, "std::map<…>::find"},
    {"a::Tree<b::Key<int> >::operator<<(std::ostream&)", 24, "a::Tree<…>::operator<<"},
    {"a::Functor<int, long>::operator()(int) const", 26, "a::Functor<…>::operator()"},
    {"(anonymous namespace)::Parser::run(int)", 20, "Parser::run"},
    {"company::product::module::Class::method", 20, "…::Class::method"},
    {"<alloc::vec::Vec<T, A> as core::Drop>::drop", 41, "<alloc::vec::Vec<…> as core::Drop>::drop"},
    {"System.Threading.WaitHandle:WaitOne(long,bool)", 30, "WaitHandle:WaitOne(long,bool)"},
    {"(wrapper managed-to-native) System.Threading.Thread:Sleep(int)", 16, "Thread:Sleep"},
    {"com.shop.AbstractAutowiredBeanFactory$Resolver.createBean", 20, "….createBean"},
    {"a_very_long_plain_c_function_name", 10, "a_very_lo…"},
};

TEST_EACH(long_names_drop_the_least_useful_parts, G_N_ELEMENTS(fits))
{
    g_autofree char *fitted = fit_function_name(fits[_i].name, fits[_i].width);
    ck_assert_str_eq(fitted, fits[_i].fitted);
}

TEST(any_bytes_fit_their_width_and_hold_no_control_character)
{
    static const char alphabet[] = "<>():, a\033\n\x9b\xc2\xe6\x97\xa5\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 5000; round++) {
        char name[60] = "";
        for (int i = g_rand_int_range(random, 0, sizeof name) - 1; i >= 0; i--)
            name[i] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
        unsigned width = (unsigned)g_rand_int_range(random, 1, 50);
        g_autofree char *fitted = fit_function_name(name, width);
        if (!g_utf8_validate(fitted, -1, NULL) || display_width(fitted) > width ||
            strpbrk(fitted, "\033\n") || strstr(fitted, "\xc2\x9b"))
            ck_abort_msg("round %d gave %s", round, fitted);
    }
}

TEST(a_long_path_keeps_its_file_and_line)
{
    g_autofree char *roomy = fit_source_place("/home/build/app/src/log.c", 41, 20);
    ck_assert_str_eq(roomy, "src/log.c:41");
    g_autofree char *tight = fit_source_place("/app/a_long_directory_name/log.c", 41, 20);
    ck_assert_str_eq(tight, "log.c:41");
}

TEST(a_name_that_would_demangle_to_gigabytes_is_left_as_it_is)
{
    g_autoptr(GString) name = g_string_new("_Z1f1PIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(name, "S_IS%c_S%c_E", *digit, *digit);
    g_autofree char *readable = readable_name(name->str);
    ck_assert_str_eq(readable, name->str);
}
