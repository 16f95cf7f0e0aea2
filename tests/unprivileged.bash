# Lets a script that root started run its tests as the user nobody.
# shellcheck shell=bash

NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# Replaces root's PATH with the part that nobody can search: a directory that cannot be searched
# would turn "not found" into "permission denied".
restrict_path() {
    local directory directories searchable=''
    IFS=: read -ra directories <<<"$PATH"
    for directory in "${directories[@]}"; do
        ! "${NOBODY[@]}" test -x "$directory" || searchable+=:$directory
    done
    PATH=${searchable#:}
}

# Usage: prepare_for_nobody TEMPORARY-DIRECTORY
# If nobody cannot read SOURCE or CORDON_BUILD, as under /root, they become the names of copies.
prepare_for_nobody() {
    if ! "${NOBODY[@]}" true; then
        echo "tests do not run as root, and root cannot become nobody here; run them as a user" >&2
        exit 1
    fi
    restrict_path
    chmod 755 "$1"
    if ! nobody_can_read "$SOURCE"/{GNUmakefile,docs,interpose,policy,tests,tools}; then
        mkdir "$1/source"
        cp -R "$SOURCE"/{.ci,GNUmakefile,INSTALL,README.md,docs,interpose,policy,tests,tools} "$1/source"
        SOURCE=$1/source
        chmod -R a+rX "$SOURCE"
    fi
    if ! nobody_can_read "$CORDON_BUILD"/{bin,lib}; then
        mkdir "$1/build"
        find "$CORDON_BUILD"/{bin,gen,lib,obj,pic,tests} -prune -exec cp -R -t "$1/build" {} + 2>/dev/null
        CORDON_BUILD=$1/build
        chmod -R a+rX "$CORDON_BUILD"
    fi
}

nobody_can_read() { [[ -z $(cd / && "${NOBODY[@]}" find "$@" ! -readable -print -quit 2>&1) ]]; }
