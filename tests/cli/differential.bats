#!/usr/bin/env bats
# Seeded random file calls, in Cordon and bare. `make test-differential` tries many more.

load scratch

@test "allowed calls give the results and the tree that they give bare, in every mode" {
    need python3
    python3 "$SOURCE/tests/differential/compare.py" "$BUILD" allowed "${FIRST_SEED:-1}" "${SEED_COUNT:-10}"
}

@test "under random policies nothing denied is read or changed, and a refused call does nothing" {
    need python3
    python3 "$SOURCE/tests/differential/compare.py" "$BUILD" denied "${FIRST_SEED:-1}" "${SEED_COUNT:-8}"
}

# bats test_tags=root
@test "both hold for a root that changes its user id on the way" {
    need_root
    need python3
    "$SOURCE/tests/mapped-root" true || skip "no user namespace can be made here"
    local kind
    cd /
    for kind in allowed denied; do
        "$SOURCE/tests/mapped-root" python3 "$SOURCE/tests/differential/compare.py" "$BUILD" \
            "$kind" "${FIRST_SEED:-1}" "${SEED_COUNT:-5}"
    done
}

@test "a deleted file can be reopened after a directory has taken its name" {
    silently cordon run -c 'exec 5>name; rm name; mkdir name; echo again >/dev/fd/5; cat /dev/fd/5'
    [[ $output == again ]]
}
