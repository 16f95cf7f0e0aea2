# The prober of `cordon doctor`: a program of its own, so that cordon does not load libffi.

SEPARATE += tools/commands/doctor/probe/%
PROBER_SOURCES := $(call find,tools/commands/doctor/probe,*.c) tools/commands/doctor/probes.c

all: $(BUILD)/lib/cordon/probe

# Never with a sanitizer, which would stand between the prober and the hooks.
$(BUILD)/lib/cordon/probe: $(PROBER_SOURCES) $(call find,tools/commands/doctor,*.h) \
		$(call find,tools/commands/doctor interpose/preload,*.def)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(HARDENING) -pie \
		$(filter-out -fsanitize%,$(CPPFLAGS) $(CFLAGS) $(LDFLAGS)) $(PROBER_SOURCES) \
		$(shell $(PKG_CONFIG) --cflags --libs libffi) -ldl -o $@
