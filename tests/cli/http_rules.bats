#!/usr/bin/env bats
# [http] rules, as the proxy enforces them, and the ways round them that it closes.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; inner shells expand their own words

load scratch
load ../network/api

RULED=("${OPEN[@]}" --deny 'http=DELETE api.test' --deny 'http=* api.test/admin')
# Sends its input, with backslash escapes, on a connection of its own, and prints the reply.
RAW=(python3 -c 'import socket, sys
connection = socket.create_connection((sys.argv[1], int(sys.argv[2])))
connection.sendall(sys.argv[3].encode().decode("unicode_escape").encode())
print(connection.makefile().read())')

@test "each request of a connection is judged, over TLS or not, with the proxy or without" {
    run -0 here curl -sS -X DELETE http://api.test/open
    [[ $(requests) == DELETE* ]]
    for url in {https,http}://api.test/open; do
        for exempt in '' '*'; do
            : >"$WORLD/seen"
            denied "http DELETE api.test" "${RULED[@]}" curl -sS --noproxy "$exempt" "$url" \
                --next -sSf --noproxy "$exempt" -X DELETE "$url?private"
            [[ $output == hello && $(requests) == "GET api.test /open -" ]]
            [[ $(grep -c ^tcp "$WORLD/seen") -eq 1 ]]
            lacks "$stderr" private
        done
    done
}

@test "an audit reports a request and lets it through, and an ask rule asks" {
    run -0 --separate-stderr here cordon audit --allow connect=api.test --deny 'http=DELETE api.test' \
        curl -sS -X DELETE https://api.test/open
    [[ $output == hello ]]
    contains "$stderr" "would deny http DELETE api.test"
    printf '[http]\nask = PUT api.test\n' >"$SIBLING/policy.ini"
    for answer in true false; do
        run "${OPEN[@]}" --policy "$SIBLING/policy.ini" --ask-command "$answer" \
            curl -sSf -X PUT "https://api.test/open?$answer"
    done
    [[ $(requests | grep PUT) == "PUT api.test /open?true -" ]]
}

@test "a path or method that the server could read otherwise is refused" {
    run "${RULED[@]}" -c 'for path in /open/../admin /open/%2e%2e/admin "/admin#x" //admin /%61dmin; do
            curl -sS --request-target "$path" https://api.test/
        done
        curl -sS -X delete https://api.test/open
        curl -sS -d x -H "X-HTTP-Method-Override: DELETE" https://api.test/open
        for name in X_HTTP_METHOD_OVERRIDE x.http-method X_Original_URL; do
            curl -sS -d x -H "$name: DELETE" https://api.test/open
        done
        for query in _method=DELETE "a=b&%5fMETH%6fD=DELETE" "a;.method=DELETE" "_method%5b%5d=DELETE"; do
            curl -sS "https://api.test/open?$query"
        done
        curl -sS -d x -H "Transfer-Encoding: identity, chunked" https://api.test/open
        curl -sS --request-target https://api.test/admin https://api.test/'
    [[ -z $(requests) ]]
    contains "$output" "a header overrides its method"
    contains "$output" "a parameter overrides its method"
    silently "${RULED[@]}" curl -sS 'https://api.test/open?method=a&pay_method=b&_methods=c&d=_method'
    [[ $output == hello ]]
}

@test "another name or an address for the host is no way round" {
    run -0 here curl -sS -X DELETE -H 'Host: api.test' http://alias.test/open
    : >"$WORLD/seen"
    run "${RULED[@]}" --allow connect=192.0.2.10 -c 'for exempt in "" "*"; do
            for url in https://192.0.2.10 https://alias.test http://192.0.2.10 http://alias.test; do
                curl -sSk --noproxy "$exempt" -X DELETE -H "Host: api.test" $url/open
            done
            curl -sSk --noproxy "$exempt" -X DELETE --connect-to ::192.0.2.10 https://api.test/open
        done'
    [[ -z $(requests) ]]
    contains "$output" "alias.test: it leads to the same address as api.test"
    contains "$output" "--deny 'http=TRACE alias.test'"
    run --separate-stderr "${RULED[@]}" --deny 'http=TRACE alias.test' -c 'curl -sS https://alias.test/open
        curl -sS -X DELETE -H "Host: api.test" https://alias.test/open'
    [[ $output == hello && $(requests) == "GET alias.test /open -" ]]
}

@test "a static program's direct connection is judged too" {
    need busybox
    run --separate-stderr "${RULED[@]}" --no-preload --allow connect=192.0.2.10 -c 'for method in GET DELETE; do
        printf "$method /open HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n\r\n" |
            busybox nc 192.0.2.10 80; done'
    [[ $(requests) == "GET api.test /open -" ]]
    contains "$stderr" "denied http DELETE api.test"
}

@test "IPv6, and a rule for an address" {
    denied "http DELETE six.test" "${OPEN[@]}" --deny 'http=DELETE six.test' \
        curl -sS --noproxy '*' https://six.test/open --next -sSf --noproxy '*' -X DELETE https://six.test/
    [[ $output == hello ]]
    denied "http DELETE" "${OPEN[@]}" --allow connect=192.0.2.10 --deny 'http=DELETE 192.0.2.10' \
        curl -sS https://192.0.2.10/open --next -sSf -X DELETE https://api.test/
    [[ $output == hello ]]
    lacks "$(requests)" DELETE
}

@test "only a WebSocket is upgraded to, and that needs CONNECT" {
    local request='GET /upgrade HTTP/1.1\r\nHost: api.test\r\nConnection: upgrade, close\r\nUpgrade: PROTOCOL\r\n\r\nping\n'
    silently "${RULED[@]}" "${RAW[@]}" api.test 80 "${request/PROTOCOL/websocket}"
    contains "$output" ping
    silently "${RULED[@]}" "${RAW[@]}" api.test 80 "${request/PROTOCOL/h2c}"
    lacks "$output" " 101 "
    run "${OPEN[@]}" --deny 'http=* api.test' --allow 'http=GET api.test' \
        "${RAW[@]}" api.test 80 "${request/PROTOCOL/websocket}"
    contains "$output" "denied http CONNECT api.test"
    lacks "$output" ping
}

@test "SSH passes, and another protocol only if no rule names its port" {
    silently "${RULED[@]}" "${RAW[@]}" api.test 22 'SSH-2.0-client\n'
    contains "$output" SSH-2.0-client
    run "${RULED[@]}" "${RAW[@]}" api.test 25 ''
    contains "$output" "speaks neither HTTP/1.1 nor SSH"
    run "${RULED[@]}" "${RAW[@]}" api.test 80 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'
    contains "$output" "400 Cordon"
    silently "${INJECT[@]}" --deny 'http=DELETE api.test:443' "${RAW[@]}" api.test 25 'HELO\n'
    contains "$output" HELO
}
