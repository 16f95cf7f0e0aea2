#!/usr/bin/env bats
# Building where a library has no static archive, as on Fedora and Arch.

load scratch

@test "without static libraries the guest is left out, and --container says why" {
    need make cc
    local copy=$SCRATCH/build
    mkdir -p "$copy/bin" "$copy/lib/cordon"
    cp "$BUILD/bin/cordon" "$copy/bin"
    cp "$BUILD/lib/cordon/libcordon.so" "$copy/lib/cordon"
    echo 'int shared_only;' | cc -shared -x c - -o "$SCRATCH/libshared-only.so"
    run -0 env -u MAKEFLAGS make -C "$SOURCE" BUILD="$copy" SOURCES= GENERATED= \
        LIBS="-L$SCRATCH -lshared-only" "$copy/lib/cordon/cordon-guest"
    contains "$output" -lshared-only
    contains "$output" 'Building without --container'
    CORDON_ENGINE=true run -125 "$copy/bin/cordon" run --container image true
    contains "$output" 'install the static libraries'
}
