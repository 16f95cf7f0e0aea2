#!/usr/bin/env bats
# A second jj workspace. Only the first test needs jj; the others lay its files out by hand.

load scratch

# Makes the workspace a second one of the repository in the sibling.
lay_out() {
    git init -q "$SIBLING"
    REPO=$SIBLING/.jj/repo
    mkdir -p .jj "$REPO"/{op_store,store,workspace_store}
    printf %s ../../sibling/.jj/repo >.jj/repo
    printf '\n\026\n\002w2\022\020../../../project' >"$REPO/workspace_store/index"
}

@test "jj commits in a second workspace, from any directory" {
    need jj git
    export JJ_USER=Test JJ_EMAIL=test@example.com
    local kind
    for kind in colocate no-colocate; do
        jj git init --quiet "--$kind" ~/"$kind"
        cd ~/"$kind"
        silently cordon run -c 'echo a >a; jj --quiet commit -m first'
        jj --quiet workspace add ~/"$kind-2"
        mkdir ~/"$kind-2/sub"
        cd ~/"$kind-2/sub"
        silently cordon run -c 'echo b >../b; jj --quiet commit -m second'
        [[ $(jj file show -r @- ../b) == b ]]
    done
}

@test "only the repository's data is writable" {
    lay_out
    silently cordon run touch "$REPO/op_store/x" "$SIBLING/.git/objects/x"
    local mode path
    for path in "$REPO"/{config.toml,store/git_target,workspace_store/new} "$SIBLING"/{new,.git/hooks/x} \
        .jj/workspace-config.toml; do
        for mode in "${MODES[@]}"; do
            run -1 cordon run "$mode" touch "$path"
            [[ ! -e $path ]]
        done
        touch "$path" && rm "$path"
    done
    run -1 cordon run rm .jj/repo
    run -1 cordon run --preset readonly touch "$REPO/op_store/y" "$SIBLING/.git/objects/y"
    [[ ! -e $REPO/op_store/y && ! -e $SIBLING/.git/objects/y ]]
    run -1 cordon run --workspace "$SIBLING" touch "$REPO/config.toml"
}

@test "a repository that does not list the workspace stays read-only" {
    lay_out
    local list
    for list in '' '\n\026\n\002w2\022\020../../../sibling' '\n\026\n\002w2\022\021../../../project' '\n\377'; do
        # shellcheck disable=SC2059 # for its escapes
        printf "$list" >"$REPO/workspace_store/index"
        run -1 cordon run touch "$REPO/op_store/x" "$SIBLING/.git/objects/x"
        [[ ! -e $REPO/op_store/x && ! -e $SIBLING/.git/objects/x ]]
    done
}

@test "a repository of the command's own making opens no other git directory" {
    git init -q "$SIBLING"
    mkdir -p .jj own/.jj/repo/{store,workspace_store}
    printf %s ../own/.jj/repo >.jj/repo
    printf '\n\016\n\002w2\022\010../../..' >own/.jj/repo/workspace_store/index
    printf %s "$SIBLING/.git" >own/.jj/repo/store/git_target
    ln -s "$SIBLING/.git" own/.git
    ln -s "$SIBLING/.git" own/.jj/repo/store/git
    ln -s "$SIBLING" own/.jj/repo/op_store
    run -1 cordon why write own/.jj/repo/config.toml
    run -1 cordon run touch "$SIBLING/.git/objects/x" "$SIBLING/x"
    [[ ! -e $SIBLING/.git/objects/x && ! -e $SIBLING/x ]]
}
