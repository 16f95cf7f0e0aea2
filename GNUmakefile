# Builds, tests, lints and installs Cordon. Each part adds its own rules in a rules.mk.

VERSION := 0.2.0
BUILD ?= build
PLATFORM ?= $(if $(filter Darwin,$(shell uname -s)),darwin,linux)
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
HOST_CC ?= cc
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith \
	-Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough
LIBRARIES := inih jansson
# macOS has its own names for the times in struct stat.
NAMES_darwin := -Dst_atim=st_atimespec -Dst_mtim=st_mtimespec -Dst_ctim=st_ctimespec
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DCORDON_VERSION='"$(VERSION)"' -I. -I$(BUILD)/gen \
	$(NAMES_$(PLATFORM)) $(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
HARDENING := -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fPIE
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK_linux := -pie -pthread -Wl,-z,relro,-z,now,--as-needed
LINK = $(CC) $(LINK_$(PLATFORM)) $(CFLAGS) $(LDFLAGS)
# Each shared library slows every start, so an archive is preferred where the compiler finds one.
# With -L, the library that is meant may be another version in another place.
archive_of = $(wildcard $(shell $(CC) -print-file-name=$(1:-l%=lib%.a)))
archived = $(if $(filter-out -l%,$1),$1,$(foreach flag,$1,$(or $(call archive_of,$(flag)),$(flag))))
LIBS := $(call archived,$(shell $(PKG_CONFIG) --libs $(LIBRARIES)))

find = $(sort $(shell find $1 -name '$2' 2>/dev/null))
# What is for one platform is in a folder named for it, or in a file whose name ends so.
MARKS_linux := /linux/ _linux. interpose/backstop/ interpose/supervisor/
MARKS_darwin := /darwin/ _darwin.
OTHER_MARKS := $(MARKS_$(filter-out $(PLATFORM),linux darwin))
foreign = $(foreach file,$1,$(if $(strip $(foreach mark,$(OTHER_MARKS), \
	$(findstring $(mark),$(file)))),$(file)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

.PHONY: all
all:

# What a rules.mk may add to:
#   SEPARATE   sources that are no part of the cordon program (patterns with % are fine)
#   GENERATED  headers that must exist before anything is compiled or linted
#   FOREIGN    sources for another platform, which this one formats but does not compile
#   LIBS       libraries of the cordon program
SEPARATE := interpose/preload/%
FOREIGN := $(call foreign,$(call find,policy interpose tools tests,*.c))
RULES := $(call find,policy interpose tools,rules.mk)
include $(filter-out $(call foreign,$(RULES)),$(RULES))

SOURCES := $(filter-out $(SEPARATE) $(FOREIGN),$(call find,policy interpose tools,*.c))
ARCHIVE := $(BUILD)/obj/libparts.a

all: $(BUILD)/bin/cordon

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# It has the version in it.
$(call objects,tools/main.c): GNUmakefile

$(ARCHIVE): $(call objects,$(filter-out tools/main.c,$(SOURCES)))
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/cordon: $(call objects,$(SOURCES))
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

include $(call find,tests,rules.mk)

.PHONY: clean
clean:
	rm -rf $(BUILD)

# The cross-compiler and what it builds are not of this build.
OWN_OUTPUT := $(BUILD)/obj $(filter-out $(BUILD)/zig $(BUILD)/macos,$(wildcard $(BUILD)/*))
-include $(call find,$(OWN_OUTPUT),*.d)
