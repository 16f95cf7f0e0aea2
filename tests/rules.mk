# `make test` and `make lint`. Slower suites have their own rules.mk and their own targets.

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
HELPER_SOURCES := $(wildcard tests/helpers/*.c)
ifeq ($(PLATFORM),darwin)
# The backstop is Linux's, and the helpers are for testing it.
UNIT_SOURCES := $(filter-out %_linux.c,$(shell grep -LE '"interpose/(backstop|supervisor)/' $(UNIT_SOURCES)))
HELPER_SOURCES :=
endif
UNIT_TESTS := $(UNIT_SOURCES:tests/%.c=$(BUILD)/tests/%)
HELPERS := $(HELPER_SOURCES:tests/%.c=$(BUILD)/tests/%)

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(ARCHIVE) $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka) -o $@

# Each helper is built twice: NAME can be hooked, and NAME-static cannot.
HELPER_COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) -O1 -g -pthread -MMD -MP -MF $@.d
$(HELPERS): $(BUILD)/tests/%: tests/%.c
	@mkdir -p $(@D)
	$(HELPER_COMPILE) $< -o $@
$(HELPERS:=-static): $(BUILD)/tests/%-static: tests/%.c
	@mkdir -p $(@D)
	$(HELPER_COMPILE) -static $< -o $@

.PHONY: test test-programs
test-programs: all $(UNIT_TESTS) $(HELPERS) $(HELPERS:=-static)
test: test-programs
	tests/run $(BUILD)

C_FILES := $(call find,policy interpose tools tests,*.[ch])
NATIVE_FILES := $(filter-out $(FOREIGN),$(filter %.c,$(C_FILES)))
SHELL_FILES := $(call find,tools tests,*.bats) $(call find,tools tests,*.bash) \
	$(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' .ci policy interpose tools tests)
LINT_FLAGS = $(PROJECT_FLAGS) $(WARNINGS) $(shell $(PKG_CONFIG) --cflags libffi libseccomp cmocka)
# A smaller budget of paths for each function keeps CI quick.
ANALYSIS := -Xclang -analyzer-config -Xclang max-nodes=10000
LINTED := $(NATIVE_FILES:%=$(BUILD)/lint/%.ok)

# The type check, by two compilers, is for the source; clang-tidy reads the tests too.
$(LINTED): $(BUILD)/lint/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(GENERATED)
	@mkdir -p $(@D)
	@echo "lint $<"
	@$(if $(filter tests/%,$<),,gcc $(LINT_FLAGS) -Werror -fsyntax-only $< && \
		clang $(LINT_FLAGS) -Werror -fsyntax-only $<)
	@clang-tidy --quiet $< -- $(LINT_FLAGS) $(ANALYSIS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

.PHONY: lint lint-format lint-shell format
lint: lint-format lint-shell $(LINTED)
lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
lint-shell:
	@shellcheck -x $(sort $(SHELL_FILES))
format:
	clang-format -i $(C_FILES)
