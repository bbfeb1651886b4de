# The programs that scripts/check-incidents stages its cases with.

I := $(BUILD)/incidents
INCIDENT_HEADERS := tests/incidents/scene.h tests/targets/target.h
INCIDENT_FLAGS := $(TARGET_FLAGS) -O2 -Wall -Wextra

.PHONY: incident-programs check-incidents
incident-programs: $(addprefix $(I)/,contain deadlocks codec.so forks stalls slow healthy futures \
	ledger mailer bank Services.class Booking.class)

check-incidents: $(BUILD)/stackshot
	BUILD=$(BUILD) scripts/check-incidents

$(I)/deadlocks: INCIDENT_FLAGS += -rdynamic
$(I)/forks: INCIDENT_FLAGS += -fopenmp

$(I)/%: tests/incidents/%.c $(INCIDENT_HEADERS)
	@mkdir -p $(@D)
	gcc $(INCIDENT_FLAGS) -o $@ $<

$(I)/%.so: tests/incidents/%.c
	@mkdir -p $(@D)
	gcc $(INCIDENT_FLAGS) -shared -fPIC -o $@ $<

$(I)/%: tests/incidents/%.cc $(INCIDENT_HEADERS)
	@mkdir -p $(@D)
	g++ $(INCIDENT_FLAGS) -o $@ $<

$(I)/%: tests/incidents/%.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc --edition 2021 -g -O -D warnings -o $@ $<

$(I)/%: tests/incidents/%.go
	GOCACHE=$(abspath $(BUILD))/go-cache GOPATH=$(abspath $(BUILD))/go CGO_ENABLED=0 $(GO) build -o $@ $<

$(I)/%.class: tests/incidents/%.java
	$(JAVAC) -d $(@D) $<
