# `make trusted` lists the source that the supervisor can reach. tests/cli/structure.bats checks it.

.PHONY: trusted
trusted: $(ARCHIVE)
	@tests/structure/trusted $(BUILD)
