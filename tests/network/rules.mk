# `make test-clients`: secrets and [http] rules with real clients, some of which are slow to start.

.PHONY: test-clients
test-clients: all
	tests/isolate tests/run $(BUILD) tests/network/clients.bats
