#!/usr/bin/env bats
# What gets installed: the files, the Debian package, the man pages and the completions.
# shellcheck disable=SC2016 # the scripts are for other shells to expand

load scratch

COMPLETIONS=$SOURCE/tools/package/completions

# Nothing is built again, since the tests may be run by a user who cannot write to the build.
make_in_source() {
    env -u MAKEFLAGS make -s -C "$SOURCE" -o all BUILD="$BUILD" "$@"
}

# An installed Cordon denies and explains, through its preloaded library.
confines() {
    run -1 "$1/bin/cordon" run --log "$SCRATCH/log" -- rm "$SIBLING/file"
    contains "$output" "cordon: denied delete ~/sibling/file"
    grep -q '"via":"hook"' "$SCRATCH/log"
    [ "$("$1/bin/cordon-bash" -c 'echo works')" = works ]
}

commands() {
    cordon --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'
}

# The error for an unknown preset lists the ones that there are.
presets() {
    cordon check --preset zzzzzzzz 2>&1 | sed 's/.*; use //; s/,//g; s/ or / /' | tr ' ' '\n' | sort
}

@test "install works under any prefix, can be moved, and is undone by uninstall" {
    prefix="/opt/a b:c'd"
    (umask 077 && make_in_source install DESTDIR="$SCRATCH/stage" PREFIX="$prefix")
    [ -z "$(find "$SCRATCH/stage" ! -perm -004)" ]
    confines "$SCRATCH/stage$prefix"
    mv "$SCRATCH/stage$prefix" "$HOME/moved"
    confines "$HOME/moved"
    touch "$HOME/moved/bin/other"
    make_in_source uninstall 'PREFIX=~/moved'
    [ "$(find "$HOME/moved" ! -type d)" = "$HOME/moved/bin/other" ]
}

@test "the Debian package names its libraries, and works when unpacked" {
    need dpkg-shlibdeps
    mkdir "$SCRATCH/build"
    cp -R "$BUILD"/{bin,lib} "$SCRATCH/build"
    package=$(BUILD=$SCRATCH/build make_in_source deb)
    contains "$(dpkg-deb --field "$package" Depends)" libffi
    dpkg-deb --extract "$package" "$SCRATCH/root"
    confines "$SCRATCH/root/usr"
    [ -s "$SCRATCH/root/usr/share/man/man1/cordon.1.gz" ]
}

@test "the man pages have every command, option and preset" {
    need lowdown
    page=$("$SOURCE/tools/package/man-page" cordon cordon.1 | sed 's/\\-/-/g')
    [ "$(commands | wc -l)" -ge 14 ]
    for command in $(commands); do
        for word in "$command" $(cordon "$command" --help | grep -oE '^  (-., |    )--[a-z-]+' | cut -c7-); do
            grep -qE -- " $word( |$)" <<<"$page" || contains "" "$word"
        done
    done
    page=$("$SOURCE/tools/package/man-page" cordon cordon.ini.5 | sed 's/\\-/-/g')
    lacks "$page" .md
    for preset in $(presets); do
        grep -qE "\\\\f(C|\\[CR\\])$preset\\\\f" <<<"$page" || contains "" "$preset"
    done
}

# Each of these prints what its shell offers for a line.
offers_of_bash() {
    bash -c 'source "$1"; read -ra COMP_WORDS <<<"${2//=/ = }"
        [[ $2 != *" " ]] || COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _cordon cordon; printf "%s\n" "${COMPREPLY[@]}"' - "$COMPLETIONS/cordon.bash" "$1"
}

offers_of_fish() {
    fish --no-config -c 'source $argv[1]; complete -C $argv[2]' "$COMPLETIONS/cordon.fish" "$1" |
        cut -f 1 | sed 's/^--.*=//'
}

# zsh completes only on a terminal.
offers_of_zsh() {
    cp "$COMPLETIONS/cordon.zsh" "$HOME/_cordon"
    cat >"$HOME/.zshrc" <<'EOF'
fpath=(~ $fpath); autoload -U compinit; compinit -u
compadd() {
    local -a found
    [[ ${@[1,(i)(-|--)]} == *-[OAD]\ * ]] || builtin compadd -O found "$@"
    print -rl -- $found >>~/offers
    builtin compadd "$@"
}
comppostfuncs=(exit)
EOF
    : >"$HOME/offers"
    zsh -fc 'zmodload zsh/zpty; zpty shell zsh -di; zpty -wn shell "$1"$'\''\t'\''
        while zpty -r shell line; do :; done' - "$1"
    sed '/^$/d' "$HOME/offers"
}

completes() {
    need "$1"
    diff <(commands | sort) <("offers_of_$1" 'cordon ' | grep -v '^-' | sort -u)
    diff <(presets) <("offers_of_$1" 'cordon run --trace --preset ' | sort -u)
    while IFS='|' read -r line expected; do
        offered=$("offers_of_$1" "$line" </dev/null | sort -u | xargs)
        [ "${offered%=}" = "$expected" ] || contains "$line: $offered" "just $expected"
    done <<'EOF'
cordon run --fail|--fail-on-denial
cordon setup --pr|--print --project
cordon setup --print c|claude codex copilot crush cursor
cordon hook g|gemini goose
cordon why --preset=read|readonly
cordon why la|last
cordon check --allow conn|connect
cordon run --allow read=x --log file cordon-b|cordon-bash
EOF
}

@test "completion in bash" {
    completes bash
}

@test "completion in zsh" {
    completes zsh
}

@test "completion in fish" {
    completes fish
}
