# The core tests on machines other than this one: imitated by a seccomp filter (test-machines), and
# Debian's kernels under emulation (test-kernels, or test-kernel-NAME for one of them).

CORE_TESTS := $(patsubst %,tests/cli/%.bats,denials files processes interruption session)
MACHINE_TESTS := $(CORE_TESTS) tests/cli/doctor.bats tests/cli/network.bats
KERNELS ?= $(BUILD)/kernels
NEWEST_RELEASE ?= trixie-backports
STARTS ?= 200
ARM_BUILD := $(BUILD)-arm64
ARM_CC := aarch64-linux-gnu-gcc

.PHONY: test-machines
test-machines: test-programs
	CORDON_MACHINE=no-landlock tests/isolate tests/run $(BUILD) $(MACHINE_TESTS)
	CORDON_MACHINE=docker tests/isolate tests/run $(BUILD) $(MACHINE_TESTS) tests/cli/preload.bats

FETCH_6.1-amd64 := amd64 --kernel linux-image-cloud-amd64
FETCH_6.12-amd64 := amd64 --kernel linux-image-6.12-cloud-amd64
FETCH_newest-amd64 := amd64 --kernel linux-image-cloud-amd64 $(NEWEST_RELEASE)
FETCH_6.1-arm64 := arm64 --kernel linux-image-cloud-arm64
GUEST_PACKAGES := acl base-files bash bats bubblewrap busybox-static coreutils curl dash diffutils \
	findutils grep iproute2 libc-bin libffi8 libinih1 libjansson4 mawk mount openssl procps python3 \
	sed strace util-linux
FETCH_system-amd64 := amd64 $(GUEST_PACKAGES)
FETCH_system-arm64 := arm64 $(GUEST_PACKAGES)
FETCH_libraries-arm64 := arm64 libc6-dev libffi-dev libhttp-parser-dev libinih-dev libjansson-dev \
	uthash-dev

$(KERNELS)/%.tar: | kernel-tools
	tests/kernels/fetch $@ $(FETCH_$*)

.PHONY: kernel-tools
kernel-tools:
	@for tool in qemu-system-x86_64 qemu-system-aarch64 $(ARM_CC) busybox mke2fs xz; do \
		PATH=$$PATH:/usr/sbin command -v $$tool >/dev/null || { \
			echo "$$tool is missing: apt-get install qemu-system-x86 qemu-system-arm" \
				"gcc-aarch64-linux-gnu busybox-static e2fsprogs xz-utils" >&2; exit 1; }; \
	done

# A folder whose name ends in .d would be taken for a list of dependencies.
ARM_LIBRARIES := $(abspath $(ARM_BUILD))/libraries
$(ARM_LIBRARIES): $(KERNELS)/libraries-arm64.tar
	mkdir -p $@
	tar -xmf $< -C $@ --exclude='*.d'

.PHONY: arm64-programs guest-programs
guest-programs: all $(foreach helper,$(basename $(wildcard tests/helpers/*.c)), \
	$(BUILD)/$(helper) $(BUILD)/$(helper)-static)
arm64-programs: $(ARM_LIBRARIES)
	$(MAKE) guest-programs BUILD=$(ARM_BUILD) CC='$(ARM_CC) --sysroot=$<' AR=$(ARM_CC)-ar \
		PKG_CONFIG='PKG_CONFIG_LIBDIR=$</usr/lib/aarch64-linux-gnu/pkgconfig pkg-config'

GUEST_TESTS ?= $(CORE_TESTS) $(patsubst %,tests/kernels/%.bats,cgroup starts settings)
BOOT = FILTER='$(ONLY)' STARTS=$(STARTS) tests/isolate tests/kernels/boot $(filter %.tar,$^)
X86_KERNELS := test-kernel-newest-amd64 test-kernel-6.1-amd64 test-kernel-6.12-amd64
.PHONY: test-kernels $(X86_KERNELS) test-kernel-6.1-arm64

$(X86_KERNELS): test-kernel-%: $(KERNELS)/%.tar $(KERNELS)/system-amd64.tar guest-programs
	$(BOOT) $(BUILD) $(GUEST_TESTS)

test-kernel-6.1-arm64: $(KERNELS)/6.1-arm64.tar $(KERNELS)/system-arm64.tar arm64-programs
	$(BOOT) $(ARM_BUILD) $(GUEST_TESTS)

test-kernels:
	$(MAKE) -k $(X86_KERNELS) test-kernel-6.1-arm64
