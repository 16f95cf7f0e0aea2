# `make fuzz` gives each target FUZZ_SECONDS. `make fuzz-quick` tries the same inputs every time.

FUZZ_SECONDS ?= 300
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

$(BUILD)/tests/fuzz/messages: WRAPPED := ioctl getnameinfo host_resolve thread_start hook_coverage_expect \
	call_begin_blocking call_end_blocking events_decided events_query system_is_stranger

$(BUILD)/tests/fuzz/proxy_inject: $(call objects,$(patsubst %,interpose/proxy/inspect/%.c,echoes hello inject reframe))

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $(foreach name,$(WRAPPED),-Xlinker --wrap=$(name)) $(filter %.o,$^) $(ARCHIVE) \
		$(LIBS) -o $@

.PHONY: fuzz fuzz-quick fuzzers sanitized-fuzzers
fuzzers: all $(FUZZERS)
sanitized-fuzzers:
	+$(SANITIZED_MAKE) fuzzers

fuzz: sanitized-fuzzers
	tests/isolate tests/fuzz/run $(SANITIZED) -max_total_time=$(FUZZ_SECONDS)
fuzz-quick: sanitized-fuzzers
	tests/fuzz/run $(SANITIZED) --fresh -seed=1 -runs=5000
