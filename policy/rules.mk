# Compiles the presets in, and names the sources that the preloaded library may link.

# These use no heap, stdio, locale or inih.
DECIDE_SOURCES := $(wildcard policy/match/*.c) policy/base/text.c

PRESETS := $(sort $(wildcard policy/presets/*.ini))
GENERATED += $(BUILD)/gen/preset_texts.h

# Less the spaces that align them, which every start would otherwise scan.
$(BUILD)/gen/preset_texts.h: $(PRESETS) policy/rules.mk
	@mkdir -p $(@D)
	@for file in $(PRESETS); do \
		echo "static const char preset_$$(basename "$$file" .ini | tr - _)[] = {"; \
		tr -s ' ' <"$$file" | od -An -v -tx1 | sed 's/[0-9a-f][0-9a-f]/0x&,/g'; \
		echo '0};'; \
	done >$@.new
	@mv $@.new $@
