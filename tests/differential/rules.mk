# `make test-differential`: many more sequences than `make test` tries. SEED is the first.

SEED ?= 1000
SEEDS ?= 500

.PHONY: test-differential
test-differential: all $(BUILD)/tests/helpers/wander $(BUILD)/tests/helpers/wander-static
	FIRST_SEED=$(SEED) SEED_COUNT=$(SEEDS) BATS_TEST_TIMEOUT=86400 \
		tests/isolate tests/run $(BUILD) tests/cli/differential.bats \
		tests/cli/undo_differential.bats
