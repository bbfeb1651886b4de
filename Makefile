# Targets: all, check, lint, format, bench, install, clean. Everything is written under $(BUILD).

VERSION := 0.1.0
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
OWN_LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --silence-errors --libs $(LIBRARIES)) \
	-liberty -lm -pthread

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all libraries install clean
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

install: all
	install -D -m 755 $(BUILD)/stackshot "$(DESTDIR)$(PREFIX)/bin/stackshot"
	for page in $(notdir $(wildcard man/*.[1-8])); do \
		install -D -m 644 man/$$page "$(DESTDIR)$(PREFIX)/share/man/man$${page##*.}/$$page" || exit; \
	done

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
include tests/tests.mk
