# The tests, their targets and the lints. The Makefile includes this.

TEST_SOURCES := $(wildcard tests/*.c tests/support/*.c tests/unit/*.c tests/system/*.c)
TEST_OBJECTS := $(TEST_SOURCES:%.c=$(BUILD)/%.o)
TEST_CFLAGS = -Itests $(call library_cflags,check) -DSOURCE_DIR='"$(CURDIR)"'

$(TEST_OBJECTS): OWN_CFLAGS += $(TEST_CFLAGS)

$(BUILD)/run-tests: $(TEST_OBJECTS) $(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(OWN_LIBS) $(shell $(PKG_CONFIG) --libs check) $(LDLIBS)

include tests/targets/targets.mk
include tests/targets/node.mk
include tests/incidents/incidents.mk

NODE_MODULES := $(abspath $(T)/../page/node_modules)
$(NODE_MODULES): tests/page/package.json tests/page/package-lock.json
	mkdir -p $(@D) && cp $^ $(@D) && cd $(@D) && npm ci --silent --ignore-scripts --no-audit && touch $@

.PHONY: programs targets bench soak check check-arm64 check-packages check-sanitized check-sanitized-quick \
	check-systems check-versions lint format
programs: $(TARGETS)
targets: programs $(NODE_MODULES)

check: $(BUILD)/stackshot $(BUILD)/run-tests targets
	STACKSHOT_TARGETS=$(abspath $(T)) $(BUILD)/run-tests

bench: $(BUILD)/stackshot $(T)/timed $(T)/pool $(T)/bulk $(T)/rows $(T)/hoard \
		$(T)/copier $(T)/turnover $(T)/Busy.class go-targets $(NODE_MODULES)
	BUILD=$(BUILD) scripts/bench

soak: $(BUILD)/stackshot
	BUILD=$(BUILD) scripts/soak

check-arm64:
	MAKEFLAGS= BUILD=$(BUILD) scripts/check-arm64

check-packages:
	scripts/check-packages

check-systems: $(BUILD)/stackshot $(BUILD)/run-tests $(filter $(T)/%-musl $(T)/%-musl-static $(T)/%-musl-stripped,$(TARGETS))
	BUILD=$(BUILD) scripts/check-systems

check-versions: $(BUILD)/stackshot $(BUILD)/run-tests $(T)/embedding-shared $(T)/embedding-static \
		$(T)/Traced.class $(T)/Busy.class $(T)/libtraced.so $(T)/java $(T)/addon.node \
		incident-programs $(NODE_MODULES)
	BUILD=$(BUILD) scripts/check-versions

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# By default ASan sets the limit on cores to 0, and the programs of `stackshot run` would inherit it.
check-sanitized: targets
	ASAN_OPTIONS=disable_coredump=0 $(MAKE) BUILD=$(BUILD)/sanitized T=$(T) CFLAGS="-O1 -g $(SANITIZE)" check

# These take two thirds of the time, since they take thousands of snapshots or wait for real seconds.
LONG_SUITES := allocations capture findings harmless manual sampled stalls timeout top true_time turnover unnoticed
check-sanitized-quick: export CK_EXCLUDE_TAGS = $(LONG_SUITES)
check-sanitized-quick: check-sanitized

ALL_C := $(SOURCES) $(wildcard scripts/*.c tests/*.c tests/*/*.c)
FORMATTED := $(ALL_C) $(wildcard src/*/*.h src/*/*/*.h tests/*/*.h tests/*/*.cc tests/incidents/*.java) \
	tests/targets/Traced.java tests/targets/Busy.java
PAGE_FILES := $(wildcard src/output/html/* tests/*/*.js)
SHELL_SCRIPTS := .ci/run src/cli/completions/stackshot.bash tests/support/guest-init tests/support/in-root $(filter-out %.c,$(wildcard scripts/*)) \
	tests/incidents/run-case $(wildcard tests/incidents/*.sh tests/incidents/cases/*.sh)
RUST_FILES := $(wildcard tests/incidents/*.rs)
GO_FILES := $(wildcard tests/*/*.go)
PYTHON_FILES := $(wildcard tests/*/*.py)
TIDIED := $(ALL_C:%=$(BUILD)/lint/%.ok)

$(BUILD)/lint/%.ok: % .clang-tidy $(wildcard src/*/*.h src/*/*/*.h tests/*/*.h)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(OWN_CFLAGS) $(TEST_CFLAGS) $(JNI_CFLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@$(if $(filter src/%,$<),$(CC) $(OWN_CFLAGS) -O2 -Werror -S -o /dev/null $<)
	@touch $@

lint: $(TIDIED) $(NODE_MODULES)
	$(NODE_MODULES)/.bin/prettier --log-level warn --check $(PAGE_FILES)
	NODE_PATH=$(NODE_MODULES) $(NODE_MODULES)/.bin/eslint -c tests/page/eslint.config.js $(filter %.js,$(PAGE_FILES))
	clang-format --dry-run --Werror $(FORMATTED)
	rustfmt --edition 2021 --check $(RUST_FILES)
	! gofmt -d $(GO_FILES) 2>&1 | grep .
	for file in $(GO_FILES); do GOCACHE=$(abspath $(BUILD))/go-cache CC=gcc go vet $$file || exit 1; done
	black -q -l 100 --check --diff $(PYTHON_FILES)
	pyflakes3 $(PYTHON_FILES)
	shellcheck $(SHELL_SCRIPTS)
	scripts/check-layers
	mandoc -T lint -W warning man/*.[1-8]

format: $(NODE_MODULES)
	$(NODE_MODULES)/.bin/prettier --log-level warn --write $(PAGE_FILES)
	clang-format -i $(FORMATTED)
	rustfmt --edition 2021 $(RUST_FILES)
	gofmt -w $(GO_FILES)
	black -q -l 100 $(PYTHON_FILES)

-include $(TEST_OBJECTS:.o=.d)
