# The proxy's HTTP parser: llhttp, or its unmaintained forerunner where the system has only that.
ifeq ($(shell $(PKG_CONFIG) --exists libllhttp && echo yes),yes)
PROJECT_FLAGS += -DHAVE_LLHTTP $(shell $(PKG_CONFIG) --cflags libllhttp)
LIBS += $(call archived,$(shell $(PKG_CONFIG) --libs libllhttp))
else
LIBS += $(call archived,-lhttp_parser)
endif
