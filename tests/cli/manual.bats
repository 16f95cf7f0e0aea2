#!/usr/bin/env bats
# The manual's links and example policies. why.bats runs the guide's commands.

load scratch

@test "every link in the manual leads to a file and a heading" {
    printf '# A\n[good](#a) [bad](#b) [gone](c.md)\n' >page.md
    run -0 python3 "$SOURCE/tests/report/links.py" page.md "$SOURCE"/{README.md,docs/*.md,docs/*/*.md}
    [ "$output" = $'page.md: #b\npage.md: c.md' ]
}

@test "every policy in the manual is valid" {
    awk '/^```/ { file = /ini$/ ? "example" ++n ".ini" : ""; next } file { print >file }' \
        "$SOURCE"/{README.md,docs/*.md}
    [ -f example2.ini ]
    for example in example*.ini; do
        cordon check --policy "$example" >/dev/null
    done
}
