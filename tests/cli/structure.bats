#!/usr/bin/env bats
# What the supervisor can reach, and which way the source's dependencies point.

load scratch

need_objects() {
    need ar ld nm tsort
    [ -d "$BUILD/obj" ] || skip "this build came without its object files"
}

list_trusted() {
    need_objects
    run -0 "$SOURCE/tests/structure/trusted" "$BUILD"
    awk '$2 != "total" { print $2 }' <<<"$output" >trusted
    grep -qx interpose/supervisor/lifecycle/main.c trusted
    grep -qx policy/match/policy.h trusted
}

# Copies the source, so that a test can spoil it.
copy_source() {
    need_objects
    cp -R "$SOURCE"/{policy,interpose,tools} .
    mkdir tests
    cp -R "$SOURCE/tests/structure" tests
}

@test "the trusted files link by themselves, and use no parser from a library" {
    list_trusted
    sed -n "s,\.c$,.o,p" trusted | (cd "$BUILD/obj" && xargs ld -r -o "$WORKSPACE/trusted.o")
    nm -Pu trusted.o | cut -d ' ' -f 1 | sort -u >needed
    nm -Pg --defined-only "$BUILD/obj/libparts.a" | cut -d ' ' -f 1 | sort -u >ours
    grep -qx supervisor_main ours
    grep -qx ioctl needed
    run -0 comm -12 needed ours
    [ -z "$output" ]
    run -1 grep -E '^(json|ini|llhttp|http_parser)_' needed
}

@test "the supervisor reaches no command, proxy, policy compiler or observer" {
    list_trusted
    run -1 grep -E '^(tools/|policy/(compile|explain)/|interpose/(launcher/|proxy/|observer\.h))' trusted
}

@test "dependencies point one way and form no cycle" {
    need_objects
    run -0 "$SOURCE/tests/structure/dependencies" "$BUILD"
}

@test "a dependency that points the wrong way is found" {
    copy_source
    echo '#include "tools/command.h"' >>interpose/supervisor/dispatch.c
    run -1 tests/structure/dependencies "$BUILD"
    contains "$output" 'interpose/supervisor/dispatch.c depends on tools/command.h'
}

@test "a cycle through a symbol is found" {
    copy_source
    echo '#include "interpose/supervisor/dispatch.c"' >>interpose/supervisor/enforce.c
    run -1 tests/structure/dependencies "$BUILD"
    contains "$output" interpose/supervisor/enforce.c
}
