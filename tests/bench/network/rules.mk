# `make bench-network`: what the sandbox adds to a connect, and takes from throughput.

$(BUILD)/tests/bench/network: tests/bench/network/traffic.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(WARNINGS) -O2 $< -o $@

.PHONY: bench-network
bench-network: all $(BUILD)/tests/bench/network
	tests/isolate tests/bench/network/run $(BUILD)
	tests/isolate tests/bench/network/secrets $(BUILD)
