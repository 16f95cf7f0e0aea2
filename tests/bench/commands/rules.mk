# `make bench`: whole commands in Cordon, bare, and in its peers. BENCH_FLAGS go to the script.

PEERS ?= $(BUILD)/peers

$(BUILD)/tests/bench/decide: $(BUILD)/obj/tests/bench/commands/decide.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

.PHONY: bench bench-peers
bench: all $(BUILD)/tests/bench/decide
	tests/isolate python3 -B tests/bench/commands/bench.py $(BUILD) --peers $(PEERS) $(BENCH_FLAGS)

bench-peers:
	npm install --no-audit --no-fund --prefix $(PEERS) @anthropic-ai/sandbox-runtime @openai/codex \
		@deepseek-ai/node-addon-system-linux-x64
