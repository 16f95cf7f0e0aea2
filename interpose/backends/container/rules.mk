# The guest: a static copy of the program, which runs in any image.

SEPARATE += interpose/backends/container/resolver_linux.c

ifeq ($(PLATFORM),linux)
GUEST := $(BUILD)/lib/cordon/cordon-guest
# A sanitizer's runtime cannot be linked statically.
ifeq ($(filter -fsanitize%,$(CFLAGS)),)
all: $(GUEST)
endif

LINK_GUEST = $(CC) -static-pie -pthread -s $(CFLAGS) $(LDFLAGS)

# Linking an empty program first tells a missing static library from a fault in the source.
# glibc warns of each function that may load a name service; resolver_linux.c sees that none does.
.SECONDEXPANSION:
$(GUEST): $$(call objects,$$(SOURCES) interpose/backends/container/resolver_linux.c)
	@mkdir -p $(@D)
	@rm -f $@
	@if log=$$(echo 'int main(void) { return 0; }' | \
			$(LINK_GUEST) -x c - -x none $(LIBS) -o /dev/null 2>&1); then \
		log=$$($(LINK_GUEST) $^ $(LIBS) -o $@ 2>&1) || { echo "$$log" >&2; exit 1; }; \
	else \
		echo "$$log" | grep -v '^collect2:' >&2; \
		echo 'Building without --container, which needs static libraries: see INSTALL.' >&2; \
	fi
endif
