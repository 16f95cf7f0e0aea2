#!/usr/bin/env bats
# Secrets on their way through the proxy: where the value goes, and where it must not.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; inner shells expand their own words

load scratch
load ../network/api

@test "the value reaches its host in each kind of authentication header, and is logged by name" {
    silently "${INJECT[@]}" --log "$SCRATCH/log" -c "$AUTHORIZED"' https://api.test/a https://API.test./b
        curl -sS -u "me:$TOKEN" https://api.test/c; curl -sS -u "$TOKEN:" https://api.test/d
        curl -sS --noproxy "*" -H "x-api-key: $TOKEN" https://api.test/e; echo "$TOKEN"'
    [[ ${#lines[@]} -eq 6 && ${lines[4]} == welcome && ${lines[5]} == ghp_* ]]
    lacks "$output" "$VALUE"
    contains "$(requests)" "GET api.test /a Bearer $VALUE"
    contains "$(requests)" "/b Bearer $VALUE"
    contains "$(requests)" "GET api.test /c me:$VALUE"
    contains "$(requests)" "GET api.test /d $VALUE:"
    contains "$(requests)" "GET api.test /e $VALUE"
    [[ $(grep -F '"TOKEN"' "$SCRATCH/log" | grep -ci api.test) -eq 5 ]]
}

@test "a stand-in stays as it is in a URL, a body, another header or a longer word" {
    run -0 --separate-stderr "${INJECT[@]}" -c 'curl -sS -H "Idempotency-Key: $TOKEN" \
        -H "X-Amz-Meta-Api-Key: $TOKEN" \
        -H "Authorization: Bearer ${TOKEN}x" -d "$TOKEN" "https://api.test/digest?$TOKEN"'
    [[ $output == "who?" ]]
    lacks "$(seen)" "$VALUE"
    contains "$stderr" "authentication header"
}

@test "the value goes to no other host, by redirect, Host header or plain HTTP" {
    run -0 --separate-stderr "${INJECT[@]}" -c "$AUTHORIZED http://other.test/; $AUTHORIZED http://api.test/
        $AUTHORIZED https://other.test/ -H 'Host: api.test'; $AUTHORIZED https://alias.test/
        $AUTHORIZED --noproxy '*' https://alias.test/"
    [[ $(requests | wc -l) -eq 5 ]]
    lacks "$(seen)" "$VALUE"
    contains "$stderr" "other.test"
    contains "$stderr" "not one of its hosts"
    contains "$stderr" "plain HTTP"
    contains "$stderr" "--allow env="
    run --separate-stderr "${INJECT[@]}" -c "$AUTHORIZED https://api.test/fronted -H 'Host: other.test'
        $AUTHORIZED --location-trusted https://api.test/redirect"
    contains "$stderr" "Host header names another site"
    lacks "$(seen)" /fronted
    contains "$(requests)" "GET other.test /open Bearer ghp_"
    lacks "$(requests | grep -v ' /redirect ')" "$VALUE"
}

@test "each command of a whole agent is told what the proxy withheld or refused" {
    for n in 1 2; do
        echo "CODEX_TOOL_CALL_ID=1 bash -c '$AUTHORIZED http://api.test/
              $AUTHORIZED https://api.test/ -H Host:other.test' 2>told$n"
    done >agent
    run "${INJECT[@]}" --preset codex bash agent
    for n in 1 2; do
        contains "$(cat told$n)" "plain HTTP"
        contains "$(cat told$n)" "Host header names another site"
    done
}

@test "TLS to other hosts stays unopened, even at the same address" {
    silently "${INJECT[@]}" curl -sS --cacert "$WORLD/authority.pem" https://other.test/open
    [[ $output == hello ]]
    silently "${INJECT[@]}" -c "curl -sS https://other.test/open; curl -sS --noproxy '*' https://api.test/open
        curl -sS --noproxy '*' --cacert $WORLD/authority.pem https://alias.test/open"
    [[ ${lines[*]} == "hello hello hello" ]]
}

@test "an upstream with a wrong or untrusted certificate receives nothing" {
    run -0 here curl -sSk https://wrong.test/open https://untrusted.test/open
    : >"$WORLD/seen"
    run --separate-stderr "${OPEN[@]}" --secret TOKEN=wrong.test,untrusted.test \
        -c "$AUTHORIZED -k https://wrong.test/; $AUTHORIZED -k https://untrusted.test/"
    [[ $status -ne 0 && -z $(requests) ]]
    contains "$stderr" "sent nothing to wrong.test, since TLS with it failed: hostname mismatch"
    contains "$stderr" "sent nothing to untrusted.test, since TLS with it failed: self-signed"
}

@test "a root that a command could have written is for clients alone" {
    cp "$WORLD/authority.pem" roots.pem
    SSL_CERT_FILE=$PWD/roots.pem run --separate-stderr "${INJECT[@]}" \
        -c "curl -sS https://other.test/open; $AUTHORIZED https://api.test/"
    [[ $output == hello && $(requests) == "GET other.test /open -" ]]
    contains "$stderr" "a file that commands cannot write"
    mv roots.pem "$SIBLING"
    SSL_CERT_FILE=$SIBLING/roots.pem run here cordon audit --keep-denials --secret TOKEN=api.test \
        -c "$AUTHORIZED https://api.test/"
    contains "$output" "a file that commands cannot write"
}

@test "a client that rejects the certificate is told why, and the bundle holds no key" {
    run -60 --separate-stderr "${INJECT[@]}" curl -sS --cacert "$WORLD/authority.pem" https://api.test/
    contains "$stderr" "a client of api.test rejected Cordon's certificate"
    cat "$WORLD"/authority.{key,pem} | sed 's/$/\r/' >"$SIBLING/both.pem"
    SSL_CERT_FILE=$SIBLING/both.pem silently "${INJECT[@]}" \
        -c "$AUTHORIZED https://api.test/"'; cat "${SSL_CERT_FILE%/*}"/*.pem'
    contains "$output" welcome
    lacks "$output" PRIVATE
}

@test "echoes of the value are replaced, however the reply is framed, and TRACE is refused" {
    local basic path
    basic=$(printf 'me:%s' "$VALUE" | base64 -w0)
    for path in echo echo/chunks echo/unframed; do
        contains "$(here curl -sS --cacert "$SSL_CERT_FILE" -u "me:$VALUE" https://api.test/$path)" "$VALUE"
    done
    silently "${INJECT[@]}" -c 'echo "$TOKEN"; curl -sSi -u "me:$TOKEN" \
        https://api.test/echo https://api.test/echo/chunks https://api.test/echo/unframed
        curl -sS https://api.test/echo/later'
    lacks "$output" "$VALUE"
    lacks "$output" "${basic%%=*}"
    [[ $(grep -c "me:${lines[0]}" <<<"$output") -eq 5 && $output == *"${lines[0]}${lines[0]}" ]]
    run --separate-stderr "${INJECT[@]}" -c "$AUTHORIZED -X TRACE https://api.test/"
    contains "$stderr" "TRACE would repeat a secret"
    lacks "$(requests)" TRACE
}

@test "an echo is not compressed at the command's wish, and Basic credentials are known later too" {
    contains "$(here curl -sS --compressed -u "me:$VALUE" https://api.test/echo/compressed)" "$VALUE"
    silently "${INJECT[@]}" -c 'for field in "Accept-Encoding: gzip" Accept-Encoding: "Connection: Accept-Encoding"; do
            curl -sS --compressed -H "$field" -u "me:$TOKEN" https://api.test/echo/compressed
        done
        curl -sS -H "Accept-Encoding: gzip" https://api.test/echo/compressed | gunzip'
    lacks "$output" "$VALUE"
    [[ $(grep -c '^me:ghp_' <<<"$output") -eq 3 ]]
    silently "${INJECT[@]}" -c 'for user in "" a ab; do
            curl -sS -o /dev/null -u "$user:$TOKEN" https://api.test/echo
            curl -sS https://api.test/echo/previous | sed -n "s/.*Basic //p" | base64 -d | tr -cd "[:print:]"
            echo
        done'
    [[ ${#lines[@]} -eq 3 && ${lines[2]} == ab:ghp_* ]]
    lacks "$output" "${VALUE:8:8}"
}

@test "large bodies, 100-continue, a streamed reply and a server that hangs up" {
    mkdir -p "$WORLD/files"
    head -c 3000000 /dev/urandom | tee "$WORLD/files/large" >large
    local sum
    sum=$(sha256sum <large)
    silently "${INJECT[@]}" -c "$AUTHORIZED -H 'Expect: 100-continue' --expect100-timeout 100 \
        -T - https://api.test/digest <large; echo; $AUTHORIZED -T large https://api.test/digest; echo
        $AUTHORIZED https://api.test/files/large | sha256sum
        $AUTHORIZED https://api.test/last https://api.test/open"
    [[ $output == "${sum%% *}"$'\n'"${sum%% *}"$'\n'"$sum"$'\nhello\nhello' ]]
    start here cordon run --allow connect=api.test --secret TOKEN=api.test \
        -c "$AUTHORIZED -N https://api.test/events >events"
    eventually grep -qs first events
    touch "$WORLD/hurry"
    eventually grep -qs second events
}

@test "git pushes over 1 MiB" {
    git init -q --bare "$WORLD/repo.git"
    git init -q .
    head -c 1500000 /dev/urandom >large
    git add large
    git commit -qm large
    silently "${INJECT[@]}" -c 'git push -q "https://me:$TOKEN@api.test/repo.git" main'
    [[ $(git -C "$WORLD/repo.git" rev-parse main) == "$(git rev-parse main)" ]]
    contains "$(seen)" "framing chunked 15"
}

@test "plain HTTP carries the value to loopback, unless the sandbox has listened there" {
    local serve="import sys; sys.path.insert(0, '$NETWORK'); import api, servers
servers.DIRECTORY = sys.argv[1]
servers.Streams(('::', int(sys.argv[2])), api.Api).serve_forever()"
    start here python3 -B -c "$serve" "$WORLD" 8000
    eventually here curl -s localhost:8000/open
    silently here cordon run --allow connect=localhost:8000 --secret TOKEN=localhost:8000 \
        -c "$AUTHORIZED localhost:8000"
    [[ $output == welcome ]]
    run --separate-stderr here cordon run --allow connect=localhost:8001 --secret TOKEN=localhost:8001 \
        sh -c 'python3 -B -c "$1" . 8001 & until '"$AUTHORIZED"' localhost:8001 2>/dev/null; do sleep 0.05; done
            kill $!' sh "$serve"
    [[ $output == "who?" ]]
    lacks "$(<seen)" "$VALUE"
    contains "$stderr" "the sandbox itself has listened on that port"
}

@test "the value comes from a command on first need, and a failure sends nothing" {
    mkdir -p "$HOME/.config/cordon"
    printf '[secret]\ninject = FETCHED api.test\ncommand = FETCHED cat %s\n' "$HOME/.ssh/token" \
        >"$SIBLING/policy.ini"
    local fetch=("${OPEN[@]}" --policy "$SIBLING/policy.ini" -c 'curl -sS -u "me:$FETCHED" https://api.test/echo')
    run --separate-stderr "${fetch[@]}"
    [[ $status -ne 0 && -z $(requests) ]]
    contains "$stderr" FETCHED
    echo "$VALUE" >"$HOME/.ssh/token"
    silently "${fetch[@]}"
    [[ $(requests) == "GET api.test /echo me:$VALUE" ]]
    lacks "$output" "$VALUE"
}

@test "the value goes through the user's own proxy, inside TLS" {
    https_proxy=http://me:word@192.0.2.20:3128 silently "${INJECT[@]}" -c "$AUTHORIZED https://api.test/echo"
    contains "$(seen)" "proxy api.test:443 Basic"
    contains "$(requests)" "GET api.test /echo Bearer $VALUE"
    lacks "$output" Proxy-Authorization
}

@test "nothing that a command can read holds the value, nor does a log or a message" {
    local search
    search="python3 -B $NETWORK/search.py $(printf %s "$VALUE" | od -An -tx1 | tr -d ' \n') $SCRATCH"
    run -0 here sh -c "$search"
    contains "$output" /environ
    contains "$output" /mem
    run -0 "${INJECT[@]}" --trace --log "$SCRATCH/log" -c "$AUTHORIZED -o echoed https://api.test/echo
        $AUTHORIZED http://other.test/ >/dev/null; cordon check >policy 2>&1; cordon log >log 2>&1; $search"
    contains "$(requests)" "$VALUE"
    contains "$output" searched
    lacks "$output" "found in"
    lacks "$output" "$VALUE"
    run -1 grep -rF "$VALUE" "$SCRATCH"
}

@test "the proxy starts when a client first reads what to trust, however that call is mediated" {
    for mode in "${MODES[@]}"; do
        silently "${INJECT[@]}" "$mode" -c 'test -s "$SSL_CERT_FILE" || echo empty
            openssl x509 -noout -subject <"$NODE_EXTRA_CA_CERTS"'
        [[ $output == empty$'\n'*"Cordon sandbox authority"* ]]
    done
    [[ -z $(ls "$HOME/.local/state/cordon/spare") ]]
}

@test "a session's background process keeps its secret and its certificates" {
    silently "${INJECT[@]}" --session s -c "(until [ -e go ]; do sleep 0.05; done
        $AUTHORIZED https://api.test/ >answer) >/dev/null 2>&1 &"
    touch go
    eventually grep -qs welcome answer
}

@test "only the proxy links OpenSSL, and without it these rules are refused" {
    lacks "$(ldd "$BUILD/bin/cordon")" libssl
    mkdir -p "$SIBLING/bin"
    cp "$BUILD/bin/cordon" "$SIBLING/bin"
    for rule in --secret=TOKEN=api.test '--deny=http=DELETE api.test'; do
        run -125 "$SIBLING/bin/cordon" run "$rule" touch ran
        contains "$output" "without OpenSSL"
        [[ ! -e ran ]]
    done
    export ANTHROPIC_API_KEY=$VALUE
    run -125 "$SIBLING/bin/cordon" run --preset claude --preset github true
    read -ra remedy <<<"${output##*instead: }"
    run -0 "$SIBLING/bin/cordon" run --preset claude --preset github "${remedy[@]}" printenv ANTHROPIC_API_KEY
    contains "$output" "$VALUE"
}
