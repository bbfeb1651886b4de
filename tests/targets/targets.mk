# The programs that the tests sample. They have fixed compilers and flags, since the tests are
# about the code that those make.

T := $(BUILD)/targets

# TARGET_TRIPLE, as aarch64-linux-gnu, builds them for another machine, except those that have
# no cross compiler.
CROSS := $(TARGET_TRIPLE:%=%-)
compiler = $(if $(filter gcc g++,$(1)),$(CROSS))$(1) $(if $(filter clang%,$(1)),$(TARGET_TRIPLE:%=--target=%))
IS_X86 := $(filter x86_64%,$(or $(TARGET_TRIPLE),$(shell uname -m)))
OBJCOPY := $(CROSS)objcopy

TARGET_FLAGS := -g -pthread -D_GNU_SOURCE -U_FORTIFY_SOURCE
PLAIN_TARGETS := $(filter-out chain plugin embedding traced_jni,$(basename $(notdir $(wildcard tests/targets/*.c))))
TARGETS := $(PLAIN_TARGETS:%=$(T)/%)

$(T)/%: tests/targets/%.c tests/targets/target.h
	@mkdir -p $(@D)
	$(CROSS)gcc $(TARGET_FLAGS) -O2 -o $@ $<

# $(call variant,NAME,SOURCE,COMPILER AND FLAGS)
define variant_rule
TARGETS += $(T)/$(1)
$(T)/$(1): tests/targets/$(2) tests/targets/target.h
	@mkdir -p $$(@D)
	$(call compiler,$(firstword $(3))) $(TARGET_FLAGS) $(wordlist 2,99,$(3)) -o $$@ $$<
endef
variant = $(eval $(call variant_rule,$(1),$(2),$(3)))

I386_CC := i686-linux-gnu-gcc
ARM_CC := aarch64-linux-gnu-gcc
NO_TABLES := -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
GC_SECTIONS := -ffunction-sections -Xlinker --gc-sections

$(foreach cc,gcc clang, \
	$(foreach level,O0 O2 Os,$(call variant,chain-$(cc)-$(level),chain.c,$(cc) -$(level))) \
	$(call variant,chain-$(cc)-fp,chain.c,$(cc) -O2 -fno-omit-frame-pointer) \
	$(call variant,chain-$(cc)-dwarf4,chain.c,$(cc) -O2 -gdwarf-4) \
	$(call variant,chain-$(cc)-no-tables,chain.c,$(cc) -O2 $(NO_TABLES)) \
	$(call variant,steps-$(cc)-O0,steps.c,$(cc) -O0) \
	$(call variant,arguments-$(cc)-O0,arguments.c,$(cc) -O0) \
	$(call variant,arguments-$(cc)-O2,arguments.c,$(cc) -O2))
$(call variant,chain-gcc-lines,chain.c,gcc -O2 -g1)
$(call variant,chain-clang-lines,chain.c,clang -O2 -gline-tables-only)
$(call variant,chain-gcc-lto,chain.c,gcc -O2 -flto)
$(call variant,chain-clang-lto,chain.c,clang -O2 -flto -fuse-ld=lld)
$(call variant,chain-compressed,chain.c,gcc -O2 -gz)
$(call variant,chain-debug-frame,chain.c,gcc -O2 -fno-asynchronous-unwind-tables)
$(call variant,chain-collected,chain.c,gcc -O2 $(GC_SECTIONS))
$(call variant,chain-static,chain.c,gcc -O2 -static)
$(call variant,chain-static-pie,chain.c,gcc -O2 -static-pie)
$(call variant,chain-no-pie,chain.c,gcc -O2 -no-pie)
$(call variant,chain-lld,chain.c,clang -O2 -fuse-ld=lld)
$(call variant,chain-stripped,chain.c,gcc -O2 -s)
$(call variant,steps-clang-O2,steps.c,clang -O2)
$(call variant,steps-lld,steps.c,clang -O2 -fuse-ld=lld)
$(call variant,steps-static,steps.c,gcc -O2 -static)
$(call variant,steps-no-tables,steps.c,gcc -O2 $(NO_TABLES))
$(call variant,crash-arm,crash.c,$(ARM_CC) -O2 -mbranch-protection=standard)
$(call variant,crash-arm-bare,crash.c,$(ARM_CC) -O2 -static $(NO_TABLES))
$(call variant,blocked-O0,blocked.c,gcc -O0)
$(call variant,calls-O0,calls.c,gcc -O0)
$(call variant,awkward-O0,awkward.c,gcc -O0)
$(call variant,names-gcc,names.cc,g++ -O2)
$(call variant,names-clang,names.cc,clang++ -O2)
$(call variant,hoard,hoard.cc,g++ -O2 -s)
$(call variant,hoard-no-rtti,hoard.cc,g++ -O2 -fno-rtti)
$(call variant,hoard-static,hoard.cc,g++ -O2 -static -s)
$(call variant,first.so,plugin.c,gcc -O2 -shared -fPIC)
$(call variant,second.so,plugin.c,gcc -O2 -shared -fPIC -DPLUGIN_WORK=other_plugin_work)
$(call variant,locks-static,locks.c,gcc -O2 -static)
$(call variant,locks-bare,locks.c,gcc -O2 -g0)
$(call variant,locks-stripped,locks.c,gcc -O2 -static -s)
$(call variant,deadlock-stripped,deadlock.c,gcc -O2 -static -s)
$(call variant,unusual-stripped,unusual.c,gcc -O2 -static -s)
$(call variant,constructors,constructors.cc,clang++ -O2 -g1)

ifdef IS_X86
$(call variant,chain-i386-O0,chain.c,$(I386_CC) -O0)
$(call variant,chain-i386-O2,chain.c,$(I386_CC) -O2)
$(call variant,steps-i386,steps.c,$(I386_CC) -O2)
$(call variant,moments-i386,moments.c,$(I386_CC) -O2)
$(call variant,crash-i386,crash.c,$(I386_CC) -O2)
$(call variant,arguments-i386,arguments.c,$(I386_CC) -O0)
$(call variant,blocked-i386,blocked.c,$(I386_CC) -O2)
$(call variant,counted-i386,counted.c,$(I386_CC) -O2)
$(call variant,rows-i386,rows.c,$(I386_CC) -O2)
$(call variant,locks-i386,locks.c,$(I386_CC) -O2)
$(call variant,channels-i386,channels.c,$(I386_CC) -O2)
$(call variant,steps-guarded,steps.c,gcc -O2 -fcf-protection)
else
$(call variant,steps-guarded,steps.c,gcc -O2 -mbranch-protection=standard)
endif

ifndef TARGET_TRIPLE
$(call variant,sensitive-asan,sensitive.c,gcc -O1 -fsanitize=address)
$(call variant,chain-mold,chain.c,gcc -O2 -fuse-ld=mold)
$(call variant,chain-musl,chain.c,musl-gcc -O2)
$(call variant,chain-musl-static,chain.c,musl-gcc -O2 -static)
$(foreach name,locks deadlock costs unusual, \
	$(call variant,$(name)-musl,$(name).c,musl-gcc -O2) \
	$(call variant,$(name)-musl-static,$(name).c,musl-gcc -O2 -static) \
	$(call variant,$(name)-musl-stripped,$(name).c,musl-gcc -O2 -static -s))
$(call variant,steps-mold,steps.c,gcc -O2 -fuse-ld=mold)
$(call variant,steps-musl,steps.c,musl-gcc -O2 -static)
$(T)/scenes: $(addprefix $(BUILD)/incidents/,deadlocks codec.so forks futures healthy)
	mkdir -p $@ && cp $^ $@ && touch $@
TARGETS += $(T)/scenes
TARGETS += $(addprefix $(T)/,locks-rust chain-rust chain-go chain-go-stripped managed.exe python java)
TARGETS += $(addprefix $(T)/,Recurse.class Traced.class Busy.class $(if $(IS_X86),libtraced.so))
GO_TARGETS := $(addprefix $(T)/,goroutines goroutines-stripped goroutines-pie goroutines-debug mixed mixed-stripped)
TARGETS += $(T)/chain-go-cgo $(T)/chain-go-cgo-pie $(GO_TARGETS)
TARGETS += $(T)/embedding-shared $(T)/embedding-static
endif

$(T)/%-rust: tests/targets/%.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -g -O -D warnings -o $@ $<

GO ?= go
.PHONY: go-targets
go-targets: $(GO_TARGETS)

GO_BUILD = GOCACHE=$(abspath $(BUILD))/go-cache GOPATH=$(abspath $(BUILD))/go CC=gcc $(GO) build

$(T)/chain-go: tests/targets/chain.go
	CGO_ENABLED=0 $(GO_BUILD) -o $@ $<

$(T)/goroutines $(T)/goroutines-stripped: tests/targets/goroutines.go
	CGO_ENABLED=0 $(GO_BUILD) $(if $(filter %-stripped,$@),-ldflags='-s -w') -o $@ $<

$(T)/goroutines-debug: tests/targets/goroutines.go
	CGO_ENABLED=0 $(GO_BUILD) -gcflags='all=-N -l' -ldflags='-s -w' -o $@ $<

$(T)/goroutines-pie: tests/targets/goroutines.go
	CGO_ENABLED=1 $(GO_BUILD) -buildmode=pie -ldflags='-s -w -linkmode=external' -o $@ $<

$(T)/mixed $(T)/mixed-stripped: tests/targets/mixed.go
	CGO_ENABLED=1 $(GO_BUILD) $(if $(filter %-stripped,$@),-ldflags='-s -w') -o $@ $<

# The system's linker puts C code before Go's, and may merge Go's sections into its own.
$(T)/chain-go-cgo $(T)/chain-go-cgo-pie: tests/targets/chain.go
	CGO_ENABLED=1 $(GO_BUILD) $(if $(filter %-pie,$@),-buildmode=pie) -ldflags='-s -w -linkmode=external' -o $@ $<

$(T)/chain-go-stripped: $(T)/chain-go
	strip -o $@ $<

$(T)/managed.exe: tests/targets/Managed.cs
	@mkdir -p $(@D)
	mcs -warnaserror -nowarn:414,649 -out:$@ $<

JAVAC := javac --release 8 -encoding UTF-8 -Xlint:all,-options -Werror
JDK = $(dir $(realpath $(shell command -v javac)))..
JNI_CFLAGS = -isystem $(JDK)/include -isystem $(JDK)/include/linux

$(T)/%.class: tests/targets/%.java
	$(JAVAC) -d $(@D) $<

$(T)/libtraced.so: tests/targets/traced_jni.c
	gcc -g -shared -fPIC $(JNI_CFLAGS) -o $@ $<

PYTHON_CONFIG = /usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_config_var("$(1)"))'

$(T)/embedding-shared: tests/targets/embedding.c
	@mkdir -p $(@D)
	gcc $(TARGET_FLAGS) -O2 -o $@ $< -l:$$($(call PYTHON_CONFIG,INSTSONAME))

# It does not export the interpreter, and so cannot load extensions.
$(T)/embedding-static: tests/targets/embedding.c
	@mkdir -p $(@D)
	gcc $(TARGET_FLAGS) -O2 -no-pie -o $@ $< -l:$$($(call PYTHON_CONFIG,LIBRARY)) -lm -lz -lexpat

# Debian 12's Python is too old for -X perf. Without micromamba, the test of that is skipped.
$(T)/python:
	mkdir -p $(@D)
	! command -v micromamba >/dev/null || micromamba create -qy -p $(abspath $@) -c conda-forge python=3.12
	mkdir -p $@

# Likewise for Debian 12's Java, and virtual threads.
$(T)/java:
	mkdir -p $(@D)
	! command -v micromamba >/dev/null || micromamba create -qy -p $(abspath $@) -c conda-forge --no-deps openjdk=21
	mkdir -p $@

# Builds whose debug information is moved or compressed after linking.
SEPARATED := debuglink dwz mini zstd gcc-split clang-split
TARGETS += $(SEPARATED:%=$(T)/chain-%)
$(T)/chain-debuglink: $(T)/chain-gcc-O2
	$(OBJCOPY) --only-keep-debug $< $@.debug
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $< $@

$(T)/chain-dwz: $(T)/chain-gcc-O2
	cp $< $@.twin && cp $< $@.new && dwz -m $@.shared -M $(@F).shared $@.new $@.twin && mv $@.new $@

$(T)/chain-mini: $(T)/chain-gcc-O2
	$(OBJCOPY) --only-keep-debug $< $@.symbols && $(OBJCOPY) --strip-debug $@.symbols && xz -f $@.symbols
	$(OBJCOPY) --strip-all --add-section .gnu_debugdata=$@.symbols.xz $< $@

$(T)/chain-zstd: $(T)/chain-gcc-O2
	$(OBJCOPY) --compress-debug-sections=zstd $< $@

$(T)/chain-%-split: tests/targets/chain.c tests/targets/target.h
	@mkdir -p $(@D)
	$(call compiler,$*) $(TARGET_FLAGS) -O2 -gsplit-dwarf -c -o $@.o $<
	$(call compiler,$*) -pthread -o $@ $@.o

$(T)/bulk: tests/targets/bulk.cc tests/targets/target.h
	@mkdir -p $(@D)
	g++ $(TARGET_FLAGS) -std=c++17 -O2 -c -o $@.o $<
	g++ -pthread -fuse-ld=lld -o $@ $$(yes $@.o | head -n 120)

# What scripts/check-systems builds with the gcc and g++ of another system.
SYSTEM_TARGETS := locks locks-static locks-bare locks-stripped deadlock deadlock-stripped channels costs \
	moments unusual unusual-stripped names-gcc hoard hoard-no-rtti hoard-static \
	$(addprefix chain-,gcc-O0 gcc-O2 gcc-Os gcc-fp gcc-dwarf4 gcc-lines gcc-lto gcc-split gcc-no-tables \
		compressed debug-frame collected debuglink static no-pie stripped)
.PHONY: system-targets
system-targets: $(SYSTEM_TARGETS:%=$(T)/%)
