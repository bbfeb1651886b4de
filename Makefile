# Targets: all, install, uninstall, static, dist, deb and clean; tests/tests.mk has check, lint and
# the like, and tests/fuzz/fuzz.mk has fuzz. Everything is written under $(BUILD).

VERSION := 0.2.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := glib-2.0 jansson libdw libelf zlib ncursesw
# -isystem keeps the libraries' headers out of our warnings.
library_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags-only-I $(1)))
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral
OWN_CFLAGS := -std=gnu11 -pthread -D_GNU_SOURCE -DSTACKSHOT_VERSION='"$(VERSION)"' -Isrc \
	$(WARNINGS) $(call library_cflags,$(LIBRARIES))
library_flags = $(shell $(PKG_CONFIG) --silence-errors $(1) --libs $(LIBRARIES)) -liberty -lm -pthread
OWN_LIBS := -Wl,--as-needed $(call library_flags)

SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all libraries install uninstall static dist deb clean
all: $(BUILD)/stackshot

$(BUILD)/stackshot: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(OWN_LIBS) $(LDLIBS)

$(BUILD)/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	$(CC) $(OWN_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/src/output/html.o: $(wildcard src/output/html/*)

libraries:
	@$(PKG_CONFIG) --print-errors --exists $(LIBRARIES) || \
		{ echo "Libraries are missing: scripts/install-packages build installs them."; exit 1; }

# Each is SOURCE:PLACE, under $(PREFIX).
DATA_FILES := $(foreach section,1 5 7,man/stackshot.$(section):share/man/man$(section)/stackshot.$(section)) \
	src/cli/completions/stackshot.bash:share/bash-completion/completions/stackshot \
	src/cli/completions/stackshot.zsh:$(or $(ZSH_FUNCTIONS),share/zsh/site-functions)/_stackshot \
	src/cli/completions/stackshot.fish:share/fish/vendor_completions.d/stackshot.fish

install: all
	install -D -m 755 $(BUILD)/stackshot "$(DESTDIR)$(PREFIX)/bin/stackshot"
	@for file in $(DATA_FILES); do \
		install -D -m 644 "$${file%:*}" "$(DESTDIR)$(PREFIX)/$${file#*:}" || exit; \
	done

uninstall:
	@for file in :bin/stackshot $(DATA_FILES); do rm -f "$(DESTDIR)$(PREFIX)/$${file#*:}" || exit; done

# The linker warns of getpwuid, which GLib mentions, and of dlopen, which is for debuginfod alone.
static: $(BUILD)/static/stackshot
$(BUILD)/static/stackshot: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -o $@ $^ $(call library_flags,--static) $(LDLIBS)

RELEASE := stackshot-$(VERSION)
dist:
	@mkdir -p $(BUILD)
	tar -c -z -f $(BUILD)/$(RELEASE).tar.gz --transform 's|^|$(RELEASE)/|' --sort=name --owner=0 --group=0 \
		Makefile README.md COPYING src man tests scripts .ci .clang-format .clang-tidy .prettierrc .gitignore

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) DESTDIR=$(BUILD)/deb/debian/stackshot PREFIX=/usr ZSH_FUNCTIONS=share/zsh/vendor-completions install
	scripts/pack-deb $(BUILD) $(VERSION)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
include tests/tests.mk
include tests/fuzz/fuzz.mk
