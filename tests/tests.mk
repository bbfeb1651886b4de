# The tests, their targets and the lints. The Makefile includes this.

TEST_SOURCES := $(wildcard tests/*.c tests/support/*.c tests/unit/*.c tests/system/*.c)
TEST_OBJECTS := $(TEST_SOURCES:%.c=$(BUILD)/%.o)
TEST_CFLAGS = -Itests $(call library_cflags,check) -DSOURCE_DIR='"$(CURDIR)"'

$(TEST_OBJECTS): OWN_CFLAGS += $(TEST_CFLAGS)

$(BUILD)/run-tests: $(TEST_OBJECTS) $(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(OWN_LIBS) $(shell $(PKG_CONFIG) --libs check) $(LDLIBS)

include tests/targets/targets.mk

NODE_MODULES := $(abspath $(T)/../page/node_modules)
$(NODE_MODULES): tests/page/package.json tests/page/package-lock.json
	mkdir -p $(@D) && cp $^ $(@D) && cd $(@D) && npm ci --silent --ignore-scripts --no-audit && touch $@

.PHONY: programs targets bench check check-arm64 check-packages check-sanitized lint format
programs: $(TARGETS)
targets: programs $(NODE_MODULES)

check: $(BUILD)/stackshot $(BUILD)/run-tests targets
	STACKSHOT_TARGETS=$(abspath $(T)) $(BUILD)/run-tests

bench: $(BUILD)/stackshot $(T)/timed $(T)/pool $(T)/transfer $(T)/bulk $(T)/rows $(T)/hoard \
		$(T)/copier
	BUILD=$(BUILD) scripts/bench

check-arm64:
	MAKEFLAGS= BUILD=$(BUILD) scripts/check-arm64

check-packages:
	scripts/check-packages

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
check-sanitized: targets
	$(MAKE) BUILD=$(BUILD)/sanitized T=$(T) CFLAGS="-O1 -g $(SANITIZE)" check

ALL_C := $(wildcard src/*/*.c scripts/*.c tests/*.c tests/*/*.c)
FORMATTED := $(ALL_C) $(wildcard src/*/*.h tests/*/*.h tests/*/*.cc)
PAGE_FILES := $(wildcard src/output/html/* tests/*/*.js)
SHELL_SCRIPTS := .ci/run src/cli/completions/stackshot.bash tests/support/guest-init $(filter-out %.c,$(wildcard scripts/*))
TIDIED := $(ALL_C:%=$(BUILD)/lint/%.ok)

$(BUILD)/lint/%.ok: % .clang-tidy $(wildcard src/*/*.h tests/*/*.h)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(OWN_CFLAGS) $(TEST_CFLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@$(if $(filter src/%,$<),$(CC) $(OWN_CFLAGS) -O2 -Werror -S -o /dev/null $<)
	@touch $@

lint: $(TIDIED) $(NODE_MODULES)
	$(NODE_MODULES)/.bin/prettier --log-level warn --check $(PAGE_FILES)
	NODE_PATH=$(NODE_MODULES) $(NODE_MODULES)/.bin/eslint -c tests/page/eslint.config.js $(filter %.js,$(PAGE_FILES))
	clang-format --dry-run --Werror $(FORMATTED)
	shellcheck $(SHELL_SCRIPTS)
	scripts/check-layers
	mandoc -T lint -W warning man/*.[1-8]

format: $(NODE_MODULES)
	$(NODE_MODULES)/.bin/prettier --log-level warn --write $(PAGE_FILES)
	clang-format -i $(FORMATTED)

-include $(TEST_OBJECTS:.o=.d)
