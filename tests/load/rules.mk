# `make test-load` takes a little over CHURN_SECONDS. `make test-races` makes a million tries: the
# test has 14 races, each run in two modes. It then races changes against the journal.

CHURN_SECONDS ?= 600

.PHONY: test-load test-races
test-load: all
	CHURN_SECONDS=$(CHURN_SECONDS) tests/isolate tests/run $(BUILD) tests/load/load.bats

test-races: test-programs
	FILTER='^swapping' RACE_TRIES=36000 BATS_TEST_TIMEOUT=1800 \
		tests/isolate tests/run $(BUILD) tests/cli/denials.bats
	STORM_ROUNDS=300 BATS_TEST_TIMEOUT=1800 tests/isolate tests/run $(BUILD) tests/cli/journal_races.bats
