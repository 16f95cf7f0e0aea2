# `make conformance`: CPython's own tests, bare and in Cordon, and real builds inside.

.PHONY: conformance
conformance: all
	tests/isolate tests/conformance/cpython.py $(BUILD)
	tests/isolate tests/run $(BUILD) tests/conformance/builds.bats
