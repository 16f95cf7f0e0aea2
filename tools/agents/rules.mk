# cordon-bash is cordon itself, which looks at the name that it was called by.

all: $(BUILD)/bin/cordon-bash

$(BUILD)/bin/cordon-bash: | $(BUILD)/bin/cordon
	ln -sf cordon $@

all: $(BUILD)/lib/cordon/opencode.js

$(BUILD)/lib/cordon/opencode.js: tools/agents/opencode.js
	@mkdir -p $(@D)
	cp $< $@
