#!/usr/bin/env bats
# The preloaded library as a file: what it exports and imports, and what it costs a process.

load scratch

LIBRARY=$BUILD/lib/cordon/libcordon.so

names() { awk '$(NF - 1) != "A" { sub(/@.*/, "", $NF); print $NF }' | sort -u; }
exports_of() { nm -D --defined-only "$1" | names; }

@test "the library exports the table's functions and nothing else" {
    cc -E -P -I"$SOURCE" -x c '-DHOOK(name, ...)=name' "$SOURCE/interpose/preload/table.def" |
        tr -s ' ' '\n' | grep . | sort >table
    grep -qx open table
    exports_of "$LIBRARY" | diff table -
}

@test "every twin of a hooked function in libc is hooked, or listed with a reason" {
    exports_of "$LIBRARY" >hooked
    awk '/^[^#]/ && NF > 1 { print $1 }' "$SOURCE/tests/preload/unhooked.txt" >listed
    exports_of "$(cc -print-file-name=libc.so.6)" >libc
    stem='s/^(__libc_|_IO_|__)//; s/(_2|_chk|_nocancel|_time64)$//; s/64$//'
    sed -E "$stem" libc | paste libc - >stems
    awk 'NR == FNR { hooked[$1]; next } $2 in hooked { print $1 }' hooked stems >twins
    grep -qx __open64_2 twins
    run grep -vxFf <(cat hooked listed) twins
    [ "$output" = "" ]
}

@test "it needs libc alone, no version of it, and nothing that glibc 2.17 or musl lacks" {
    [ "$(readelf -d "$LIBRARY" | grep NEEDED | sed 's/.*\[//')" = "libc.so.6]" ]
    lacks "$(readelf -d "$LIBRARY")" VERNEED
    nm -D -u "$LIBRARY" | grep -w U | names >needed
    nm -D --defined-only "$(cc -print-file-name=libc.so.6)" |
        grep -E '@GLIBC_2\.([0-9]|1[0-7])(\.[0-9]+)?$' | names >old
    run grep -vxFf old -e __stack_chk_guard needed
    [ "$output" = "" ]
    musl=(/lib/ld-musl-*.so.1)
    [ -e "${musl[0]}" ] || skip "musl is not installed"
    run grep -vxFf <(exports_of "${musl[0]}") needed
    [ "$output" = "" ]
}

@test "it has two segments, and adds one or two private pages to a process" {
    [ "$(readelf -lW "$LIBRARY" | grep -c LOAD)" -eq 2 ]
    silently cordon run -- cat /proc/self/smaps
    kilobytes=$(awk '/^[0-9a-f]+-/ { ours = /libcordon/ } ours && /^Anonymous/ { sum += $2 }
        END { print sum }' <<<"$output")
    ((kilobytes > 0 && kilobytes <= 2 * $(getconf PAGESIZE) / 1024))
}

@test "outside a sandbox it changes nothing" {
    cc -w -D_GNU_SOURCE "$SOURCE/tests/preload/corners.c" -o ../corners
    mkdir bare loaded
    (cd bare && ../../corners && "$HELPERS/signals" read-back) >expected
    (cd loaded && export LD_PRELOAD=$LIBRARY && ../../corners && "$HELPERS/signals" read-back) |
        diff expected -
    silently env LD_PRELOAD="$LIBRARY" env -i env
    [ "$output" = "" ]
}
