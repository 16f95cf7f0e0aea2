# `make test-agents`: real agents from npm, each against a scripted model.

AGENTS_DIR ?= $(BUILD)/agents

$(AGENTS_DIR)/installed: tests/agents/package.json
	@mkdir -p $(@D)
	cp $< $(@D)
	cd $(@D) && npm install --ignore-scripts --no-audit --no-fund --no-package-lock
	@touch $@

.PHONY: test-agents
test-agents: all $(AGENTS_DIR)/installed
	tests/isolate tests/agents/run $(BUILD) $(AGENTS_DIR)
