# The preloaded library. It is loaded into every process, so it is built to load quickly anywhere.

HOOK_LIBRARY := $(BUILD)/lib/cordon/libcordon.$(if $(filter darwin,$(PLATFORM)),dylib,so)
HOOK_SOURCES = $(filter-out $(FOREIGN),$(call find,interpose/preload,*.c)) $(DECIDE_SOURCES) \
	interpose/backends/best_effort/collector_message.c interpose/wire/wire_write.c interpose/system/address.c
HOOK_OBJECTS = $(patsubst %.c,$(BUILD)/pic/%.o,$(sort $(HOOK_SOURCES)))

# No sanitizer or fortification: both import what other programs' libc may lack. A cancelled
# thread unwinds through the hooks.
HOOK_CFLAGS = $(filter-out -fsanitize% -flto% --coverage,$(CPPFLAGS) $(CFLAGS)) -U_FORTIFY_SOURCE \
	-U_FILE_OFFSET_BITS -U_TIME_BITS -fPIC -fvisibility=hidden -fstack-protector-strong \
	-ffunction-sections -fdata-sections -fasynchronous-unwind-tables

# Two segments, and each import bound when it is first used.
HOOK_LDFLAGS := -shared -nostdlib -Wl,--gc-sections,--hash-style=gnu,-O1,-Bsymbolic-functions \
	-Wl,-z,lazy,-z,norelro,-z,noseparate-code,-z,noexecstack
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
HOOK_LDFLAGS += -Wl,--version-script=interpose/preload/linux/versions.map
else ifneq ($(filter aarch64-%,$(shell $(CC) -dumpmachine)),)
# Otherwise libgcc brings a constructor of its own.
HOOK_CFLAGS += -mno-outline-atomics
endif

all: $(HOOK_LIBRARY)

$(BUILD)/pic/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(HOOK_CFLAGS) $(HOOK_ARCHITECTURES) -MMD -MP -c $< -o $@

# Linking against an empty libc leaves the imports without versions, so any glibc or musl serves.
$(BUILD)/pic/libc.so.6:
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-soname,libc.so.6 -x c /dev/null -o $@

# The list of sources is complete only when every rules.mk has been read.
.SECONDEXPANSION:
ifeq ($(PLATFORM),darwin)
$(HOOK_LIBRARY): $$(HOOK_OBJECTS) $(BUILD)/pic/interpose/backends/darwin/carry.o
	@mkdir -p $(@D)
	$(CC) $(HOOK_ARCHITECTURES) -dynamiclib -Wl,-dead_strip $^ -o $@
else
$(HOOK_LIBRARY): $$(HOOK_OBJECTS) $(BUILD)/pic/libc.so.6 interpose/preload/linux/versions.map
	@mkdir -p $(@D)
	$(CC) $(HOOK_LDFLAGS) $(HOOK_OBJECTS) -Wl,--no-as-needed $(BUILD)/pic/libc.so.6 -lgcc -o $@
endif
