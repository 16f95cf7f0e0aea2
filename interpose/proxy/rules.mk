# The proxy's HTTP parser: llhttp, or its unmaintained forerunner where the system has only that.
ifeq ($(shell $(PKG_CONFIG) --exists libllhttp && echo yes),yes)
PROJECT_FLAGS += -DHAVE_LLHTTP $(shell $(PKG_CONFIG) --cflags libllhttp)
LIBS += $(call archived,$(shell $(PKG_CONFIG) --libs libllhttp))
else
LIBS += $(call archived,-lhttp_parser)
endif

# The proxy that opens TLS: a program of its own, so that cordon does not load OpenSSL.
SEPARATE += interpose/proxy/inspect/%
TLS_SOURCES := $(call find,interpose/proxy/inspect,*.c)
ifeq ($(PLATFORM) $(shell $(PKG_CONFIG) --atleast-version=3 openssl && echo yes),linux yes)
all: $(BUILD)/lib/cordon/cordon-tls
else
FOREIGN += $(TLS_SOURCES)
endif

$(call objects,$(TLS_SOURCES)): PROJECT_FLAGS += $(shell $(PKG_CONFIG) --silence-errors --cflags openssl)

# OpenSSL is shared, so that the system's updates reach it.
$(BUILD)/lib/cordon/cordon-tls: $(call objects,$(TLS_SOURCES)) $(BUILD)/obj/libparts.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) $(shell $(PKG_CONFIG) --libs openssl) -o $@
