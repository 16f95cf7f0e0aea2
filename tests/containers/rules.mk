# `make test-containers` runs commands in real containers, with Podman under runc and runsc.

.PHONY: test-containers
test-containers: all
	tests/isolate tests/run $(BUILD) tests/containers/podman.bats
