# `make cross-macos` compiles and links every macOS source with zig. Nothing that it builds is run.

ZIG ?= $(or $(shell command -v zig),$(wildcard $(BUILD)/zig/bin/zig))
MACOS_SDK := $(abspath $(BUILD))/macos/sdk
# uthash marks its cases with comments, which clang does not read.
MACOS_QUIET := -Wno-implicit-fallthrough
MACOS_TARGETS := cross-macos-aarch64 cross-macos-x86_64

.PHONY: cross-macos $(MACOS_TARGETS)
cross-macos: $(MACOS_TARGETS)

$(MACOS_SDK)/pkg-config: tests/macos/make-sdk
	tests/macos/make-sdk $(MACOS_SDK)

$(MACOS_TARGETS): cross-macos-%: $(MACOS_SDK)/pkg-config
	$(if $(ZIG),,$(error zig was not found: run .ci/install-zig, or set ZIG))
	ZIG_GLOBAL_CACHE_DIR=$(abspath $(BUILD))/macos/cache ZIG_LOCAL_CACHE_DIR=$(abspath $(BUILD))/macos/cache \
		$(MAKE) -s PLATFORM=darwin BUILD=$(BUILD)/macos/$* PKG_CONFIG=$< AR='$(ZIG) ar' \
		CC='$(ZIG) cc -target $*-macos' CFLAGS='-O0 -g0 -fno-sanitize=all -Werror $(MACOS_QUIET)' \
		HOOK_ARCHITECTURES= $(if $(filter aarch64,$*),test-programs,all)

# These two sources are portable, and are tested everywhere.
$(BUILD)/tests/unit/test_darwin: $(call objects,interpose/backends/darwin/carry.c interpose/backends/darwin/violation.c)
