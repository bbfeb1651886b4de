# The tests, their targets and the lints. The Makefile includes this.

TEST_SOURCES := $(wildcard tests/*.c tests/support/*.c tests/unit/*.c tests/system/*.c)
TEST_OBJECTS := $(TEST_SOURCES:%.c=$(BUILD)/%.o)
TEST_CFLAGS = -Itests $(call library_cflags,check) -DSOURCE_DIR='"$(CURDIR)"'

$(TEST_OBJECTS): OWN_CFLAGS += $(TEST_CFLAGS)

$(BUILD)/run-tests: $(TEST_OBJECTS) $(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(OWN_LIBS) $(shell $(PKG_CONFIG) --libs check) $(LDLIBS)

# Targets have fixed compilers and flags, since the tests are about the code that those make.
T := $(BUILD)/targets
TARGET_FLAGS := -g -pthread -D_GNU_SOURCE -U_FORTIFY_SOURCE
PLAIN_TARGETS := $(filter-out chain plugin,$(basename $(notdir $(wildcard tests/targets/*.c))))
TARGETS := $(PLAIN_TARGETS:%=$(T)/%)

$(T)/%: tests/targets/%.c tests/targets/target.h
	@mkdir -p $(@D)
	gcc $(TARGET_FLAGS) -O2 -o $@ $<

# $(call variant,NAME,SOURCE,COMPILER AND FLAGS)
define variant
TARGETS += $(T)/$(1)
$(T)/$(1): tests/targets/$(2) tests/targets/target.h
	@mkdir -p $$(@D)
	$(firstword $(3)) $(TARGET_FLAGS) $(wordlist 2,99,$(3)) -o $$@ $$<
endef

$(foreach cc,gcc clang, \
	$(eval $(call variant,chain-$(cc)-O0,chain.c,$(cc) -O0)) \
	$(eval $(call variant,chain-$(cc)-O2,chain.c,$(cc) -O2)) \
	$(eval $(call variant,chain-$(cc)-fp,chain.c,$(cc) -O2 -fno-omit-frame-pointer)))
$(eval $(call variant,chain-stripped,chain.c,gcc -O2 -s))
$(eval $(call variant,blocked-O0,blocked.c,gcc -O0))
$(eval $(call variant,calls-O0,calls.c,gcc -O0))
$(eval $(call variant,awkward-O0,awkward.c,gcc -O0))
$(eval $(call variant,names-gcc,names.cc,g++ -O2))
$(eval $(call variant,names-clang,names.cc,clang++ -O2))
$(eval $(call variant,first.so,plugin.c,gcc -O2 -shared -fPIC))
$(eval $(call variant,second.so,plugin.c,gcc -O2 -shared -fPIC -DPLUGIN_WORK=other_plugin_work))

$(eval $(call variant,locks-static,locks.c,gcc -O2 -static))
$(eval $(call variant,locks-bare,locks.c,gcc -O2 -g0))

TARGETS += $(T)/locks-rust
$(T)/locks-rust: tests/targets/locks.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -g -O -D warnings -o $@ $<

TARGETS += $(T)/chain-debuglink
$(T)/chain-debuglink: $(T)/chain-gcc-O2
	objcopy --only-keep-debug $< $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

.PHONY: targets bench check check-sanitized lint format
targets: $(TARGETS)

check: $(BUILD)/stackshot $(BUILD)/run-tests targets
	STACKSHOT_TARGETS=$(abspath $(T)) $(BUILD)/run-tests

bench: $(BUILD)/stackshot $(T)/timed $(T)/pool $(T)/transfer
	BUILD=$(BUILD) scripts/bench

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
check-sanitized: targets
	$(MAKE) BUILD=$(BUILD)/sanitized T=$(T) CFLAGS="-O1 -g $(SANITIZE)" check

ALL_C := $(wildcard src/*/*.c scripts/*.c tests/*.c tests/*/*.c)
FORMATTED := $(ALL_C) $(wildcard src/*/*.h tests/*/*.h tests/*/*.cc)
SHELL_SCRIPTS := .ci/run $(filter-out %.c,$(wildcard scripts/*))
TIDIED := $(ALL_C:%=$(BUILD)/lint/%.ok)

$(BUILD)/lint/%.ok: % .clang-tidy $(wildcard src/*/*.h tests/*/*.h)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(OWN_CFLAGS) $(TEST_CFLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@$(if $(filter src/%,$<),$(CC) $(OWN_CFLAGS) -O2 -Werror -S -o /dev/null $<)
	@touch $@

lint: $(TIDIED)
	clang-format --dry-run --Werror $(FORMATTED)
	shellcheck $(SHELL_SCRIPTS)
	scripts/check-layers
	mandoc -T lint -W warning man/*.[1-8]

format:
	clang-format -i $(FORMATTED)

-include $(TEST_OBJECTS:.o=.d)
