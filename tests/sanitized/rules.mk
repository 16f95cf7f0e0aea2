# `make test-sanitized`: the tests, with cordon under ASan and UBSan. The fuzzers share this build.

SANITIZED := $(BUILD)/sanitized
SANITIZERS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
SANITIZED_MAKE = $(MAKE) BUILD=$(SANITIZED) CC=clang IS_SANITIZED=1 \
	CFLAGS='-O1 -g -fno-omit-frame-pointer $(SANITIZERS) -Wno-implicit-fallthrough'
SANITIZER_REPORTS := /tmp/cordon-sanitizer.*

ifdef IS_SANITIZED
$(BUILD)/bin/cordon: $(call objects,tests/sanitized/options.c)
endif

.PHONY: test-sanitized
test-sanitized:
	+$(SANITIZED_MAKE) test-programs
	rm -f $(SANITIZER_REPORTS)
	tests/isolate tests/run $(SANITIZED); status=$$?; \
		! grep -s '' $(SANITIZER_REPORTS) && exit $$status
