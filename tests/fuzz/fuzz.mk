# libFuzzer harnesses for the parsers, under AddressSanitizer and UBSan. The Makefile includes this.
#
#   make fuzz         runs each for FUZZ_SECONDS, and keeps its corpus for the next time
#   make fuzz-NAME    does that for tests/fuzz/NAME_fuzzer.c alone
#   make check-fuzz   runs each on its seeds, FUZZ_RUNS times with a fixed random seed, as CI does
#
# A failure prints its stack and saves its input in $(F)/failures; `$(F)/NAME FILE` runs that again.
# To add a harness, write NAME_fuzzer.c and a rule for $(SEEDS)/NAME below.

FUZZ_SECONDS ?= 180
FUZZ_RUNS ?= 20000
FUZZ_CC ?= clang
# More flags for libFuzzer, such as -print_coverage=1.
FUZZ_FLAGS ?=

F := $(BUILD)/fuzz
SEEDS := $(F)/seeds
FUZZERS := $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_SUPPORT := $(filter-out %_fuzzer.c %/cut_seed.c,$(wildcard tests/fuzz/*.c))

# Instrumenting all of src/ would take too long. These are the folders that need no live process,
# and the source of each header that tests/fuzz/ includes. If a link fails for want of a function,
# include its header in the harness.
FUZZ_SOURCES := $(sort $(FUZZ_SUPPORT) \
	$(wildcard $(patsubst %,src/%/*.c,base arch profile analysis findings output)) \
	$(wildcard $(shell sed -n 's|^.include "\(.*\)\.h"|src/\1.c|p' tests/fuzz/*.[ch])))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(F)/%.o)
FUZZ_CFLAGS := -O1 -gline-tables-only -ffunction-sections -fdata-sections $(SANITIZE)

$(F)/%.o: %.c Makefile tests/fuzz/fuzz.mk | libraries
	@mkdir -p $(@D)
	$(FUZZ_CC) $(OWN_CFLAGS) -Itests $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(F)/src/output/html.o: $(wildcard src/output/html/*)

# --gc-sections drops the functions that no harness calls, and with them their undefined symbols.
$(FUZZERS:%=$(F)/%): $(F)/%: $(F)/tests/fuzz/%_fuzzer.o $(FUZZ_OBJECTS)
	$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer -fuse-ld=lld -Wl,--gc-sections -o $@ $^ $(OWN_LIBS)

# $(call run_fuzzer,NAME,CORPUS,FLAGS). GLib's slice allocator would hide errors from ASan.
define run_fuzzer
@mkdir -p $(2) $(F)/failures
@G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1 $(F)/$(1) $(3) -max_len=32768 -timeout=10 \
	-rss_limit_mb=1024 -malloc_limit_mb=128 -artifact_prefix=$(F)/failures/$(1)- $(FUZZ_FLAGS) \
	$(2) $(SEEDS)/$(1) >$(F)/$(1).log 2>&1 || { grep -v '^.[0-9]' $(F)/$(1).log; exit 1; }
@sed -n 's/^.\([0-9]*\).DONE *cov: \([0-9]*\).*/$(1): \1 runs, \2 edges covered/p' $(F)/$(1).log
endef

.PHONY: fuzz check-fuzz $(FUZZERS:%=fuzz-%) $(FUZZERS:%=check-fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)
check-fuzz: $(FUZZERS:%=check-fuzz-%)

$(FUZZERS:%=fuzz-%): fuzz-%: $(F)/% $(SEEDS)/%
	$(call run_fuzzer,$*,$(F)/corpus/$*,-max_total_time=$(FUZZ_SECONDS))

$(FUZZERS:%=check-fuzz-%): check-fuzz-%: $(F)/% $(SEEDS)/%
	@rm -rf $(F)/check/$*
	$(call run_fuzzer,$*,$(F)/check/$*,-seed=1 -runs=$(FUZZ_RUNS))

# These write a report in every format for each input, which takes far longer than parsing.
check-fuzz-recording check-fuzz-folded check-fuzz-heap_json: FUZZ_RUNS = 1000

# Seeds. Each rule fills $@.new and then renames it, so that a failure leaves no partial directory.

BEGIN_SEEDS = rm -rf $@ $@.new && mkdir -p $@.new
END_SEEDS = mv $@.new $@
STACKSHOT := $(BUILD)/stackshot
CUT_SEED := $(F)/cut-seed

$(CUT_SEED): tests/fuzz/cut_seed.c | libraries
	@mkdir -p $(@D)
	$(CC) $(OWN_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(OWN_LIBS)

# $(call record_seed,NAME,TARGET AND ARGUMENTS,STACKSHOT'S ARGUMENTS), uncompressed for mutating.
record_seed = scripts/with-target $(2) -- $(STACKSHOT) $(3) -f recording -o $@.new/$(1).gz -p \
	2>$@.log && gunzip $@.new/$(1).gz || { cat $@.log; exit 1; }
BRIEFLY := record -n 12 -r 200

$(SEEDS)/recording: $(STACKSHOT) $(F)/crash.core tests/data/version-1.shot \
		$(addprefix $(T)/,costs deadlock arguments hoard rows channels managed.exe)
	$(BEGIN_SEEDS)
	$(foreach mode,spread strlen convoy sleep poll queue idle, \
		$(call record_seed,$(mode),$(T)/costs $(mode),$(BRIEFLY));)
	$(foreach mode,ring exited join processes, \
		$(call record_seed,$(mode),$(T)/deadlock $(mode),$(BRIEFLY) --children);)
	$(call record_seed,arguments,$(T)/arguments,record -n 2 --args)
	mkdir -p $(F)/channels && rm -f $(F)/channels/*
	$(call record_seed,channels,$(T)/channels $(F)/channels,record -n 3 --children)
	$(call record_seed,mono,mono $(T)/managed.exe churn,record -n 6 -r 50)
	$(call record_seed,heap,$(T)/hoard known,heap)
	$(call record_seed,calls,$(T)/rows 0 100,$(BRIEFLY) --calls parse_row)
	$(call record_seed,alloc,$(T)/rows 0 100,alloc -d 0.2)
	$(STACKSHOT) record -r 50 -o - -- sh -c 'yes | cat | sleep 0.2' | gunzip >$@.new/pipeline
	$(STACKSHOT) core $(F)/crash.core -f recording | gunzip >$@.new/core
	cp tests/data/version-1.shot $@.new/compressed
	$(END_SEEDS)

$(SEEDS)/folded: $(SEEDS)/recording
	$(BEGIN_SEEDS)
	for seed in $</*; do $(STACKSHOT) report $$seed -f folded >$@.new/$${seed##*/} || exit; done
	$(END_SEEDS)

$(SEEDS)/heap_json: $(SEEDS)/recording
	$(BEGIN_SEEDS)
	$(STACKSHOT) report $</heap -f json >$@.new/all
	$(STACKSHOT) report $</heap -f json --focus Order >$@.new/few
	$(END_SEEDS)

# The target crashes once its standard input ends.
$(F)/%.core: $(T)/%
	@mkdir -p $(@D)
	gdb -nx -batch -ex run -ex 'gcore $@' $< </dev/null >$@.log 2>&1 || { cat $@.log; exit 1; }

$(SEEDS)/core: $(CUT_SEED) $(F)/crash.core $(if $(IS_X86),$(F)/crash-i386.core)
	$(BEGIN_SEEDS)
	$(foreach core,$(filter %.core,$^),$(CUT_SEED) core $(core) $@.new &&) true
	$(END_SEEDS)

# Node.js writes its perf map to /tmp, and its jitdump file and a log to the current directory.
HOT_SCRIPT := 'function hot(n) { return n < 2 ? n : hot(n - 1) + hot(n - 2); } hot(27); process.pid'

$(SEEDS)/perf_map:
	$(BEGIN_SEEDS)
	map=/tmp/perf-$$(cd $@.new && node --perf-basic-prof -p $(HOT_SCRIPT) && rm -f ./*.log).map && \
		head -n 20 $$map >$@.new/first && tail -n 30 $$map >$@.new/last && rm $$map
	$(END_SEEDS)

$(SEEDS)/jitdump: $(CUT_SEED)
	$(BEGIN_SEEDS)
	cd $@.new && node --perf-prof -e $(HOT_SCRIPT) && rm -f ./*.log
	$(CUT_SEED) jitdump $@.new/jit-*.dump $@.new && rm $@.new/jit-*.dump
	$(END_SEEDS)

$(SEEDS)/go_table: $(CUT_SEED) $(T)/chain-go
	$(BEGIN_SEEDS)
	objcopy -O binary -j .gopclntab $(T)/chain-go $@.new/whole
	$(CUT_SEED) go_table $@.new/whole $@.new && rm $@.new/whole
	$(END_SEEDS)

$(SEEDS)/python_tables:
	$(BEGIN_SEEDS)
	/usr/bin/python3 -c 'import json, os; os.write(1, json.loads.__code__.co_linetable)' >$@.new/lines
	printf 'xdebugpy\360\0\15\3%01100d' 0 | tr 0 '\0' >$@.new/offsets
	$(END_SEEDS)

$(SEEDS)/v8_tables:
	$(BEGIN_SEEDS)
	printf '\0\20\16\0\4\4\1\12\2\0\0\46\0\1\24\4\0\0\16\20\4\4\57\1\3\6\0\0' >$@.new/translations
	printf '\4\20\0\0\0\0\1\0\0\0\221\0\0\0\0\0\0\0\20\3\121\0' >$@.new/safepoints
	$(END_SEEDS)

# The first has the expressions of a PLT, and the second those of glibc's signal trampoline.
$(SEEDS)/expression: $(CUT_SEED) $(T)/chain-gcc-O2 $(T)/chain-static-pie
	$(BEGIN_SEEDS)
	$(foreach program,$(filter $(T)/%,$^),$(CUT_SEED) expression $(program) $@.new &&) true
	$(END_SEEDS)

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZERS:%=$(F)/tests/fuzz/%_fuzzer.d)
