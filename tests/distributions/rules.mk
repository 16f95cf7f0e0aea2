# `make test-distributions`: the build and the core tests with the newer glibc, gcc, git and
# coreutils of Debian 13 and unstable, and the proxy's tests with their llhttp.
# test-distribution-NAME is for one of them.

TREES ?= $(BUILD)-trees
DISTRIBUTIONS := test-distribution-trixie test-distribution-unstable
DISTRIBUTION_TESTS ?= $(CORE_TESTS) build/tests/unit/test_proxy \
	$(patsubst %,tests/cli/%.bats,everyday git library modern preload hosts http_rules inject network)

$(TREES)/%/etc/debian_version:
	tests/distributions/bootstrap $* $(TREES)/$*

.PHONY: test-distributions $(DISTRIBUTIONS)
$(DISTRIBUTIONS): test-distribution-%: $(TREES)/%/etc/debian_version
	FILTER='$(ONLY)' tests/isolate tests/distributions/run $(TREES)/$* $(DISTRIBUTION_TESTS)

test-distributions:
	$(MAKE) -k $(DISTRIBUTIONS)
