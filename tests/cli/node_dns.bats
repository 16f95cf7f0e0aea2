#!/usr/bin/env bats
# Node's dns.resolve functions, which use c-ares and not libc's resolver.
# shellcheck disable=SC2154 # bats sets stderr

load scratch
load ../network/world

RUN=(here cordon run --allow connect=allowed.test --allow 'connect=*.allowed.test:80')

# Prints, for each FUNCTION:NAME, the addresses or the error's code. All are asked at once.
RESOLVE='const dns = require("dns").promises
    Promise.all(process.argv.slice(1).map(word => word.split(":")).map(([call, name]) =>
        dns[call](name).catch(error => error.code))).then(all => console.log(all.join(" ")))'

resolves_by_policy() {
    : >"$WORLD/seen"
    run -0 --separate-stderr "${RUN[@]}" node -e "$RESOLVE" resolve4:Allowed.test \
        resolve6:six.allowed.test resolve4:missing.allowed.test resolve4:denied.test
    [[ $output == '192.0.2.10 2001:db8::10 ENOTFOUND ENOTFOUND' ]]
    contains "$stderr" 'cordon: denied connect denied.test'
    lacks "$stderr" udp:
    lacks "$(seen)" denied.test
    silently here node -e "$RESOLVE" resolve4:denied.test
    [[ $output == 192.0.2.20 ]]
    contains "$(seen)" 'dns denied.test'
}

@test "an allowed name resolves, and a denied one is named and never sent" {
    need node
    resolves_by_policy
}

@test "a resolved address can be connected to, after many lookups" {
    need node
    silently "${RUN[@]}" node -e 'const dns = require("dns").promises; (async () => {
        for (let i = 0; i < 40; i++) await new dns.Resolver().resolve4("allowed.test")
        const all = await Promise.all([...Array(100)].map(() => dns.resolve4("allowed.test")))
        require("http").get("http://" + all[99][0], reply => reply.pipe(process.stdout)) })()'
    [[ $output == hello ]]
}

@test "many resolvers work at once, and so do many queries of one" {
    need node
    silently "${RUN[@]}" node -e 'const dns = require("dns").promises; (async () => {
        const many = (count, resolver) =>
            Promise.all([...Array(count)].map(() => resolver().resolve4("allowed.test")))
        await many(100, () => new dns.Resolver())
        console.log((await many(1500, () => dns))[1499][0]) })()'
    [[ $output == 192.0.2.10 ]]
}

@test "other records, and queries that bypass the hooks, are denied and send nothing" {
    need node
    run -0 --separate-stderr "${RUN[@]}" node -e "$RESOLVE" resolveTxt:denied.test resolveMx:allowed.test
    [[ $output == 'EREFUSED EREFUSED' ]]
    contains "$stderr" 'cordon: denied connect udp:192.0.2.53:53'
    run -0 --separate-stderr "${RUN[@]}" --no-preload node -e "$RESOLVE" resolve4:denied.test
    contains "$stderr" 'cordon: denied connect udp:192.0.2.53:53'
    [[ -z $(seen) ]]
}

@test "a rule for the name server lets real queries out" {
    need node
    silently "${RUN[@]}" --allow connect=udp:192.0.2.53:53 node -e "$RESOLVE" resolve4:denied.test
    [[ $output == 192.0.2.20 ]]
}

@test "the name server may be on loopback" {
    need node
    start here python3 -c 'if 1:
        from socket import *
        near, far = socket(AF_INET, SOCK_DGRAM), socket(AF_INET, SOCK_DGRAM)
        near.bind(("127.0.0.53", 53))
        open("listening", "w")
        while True:
            query, client = near.recvfrom(512)
            far.sendto(query, ("192.0.2.53", 53))
            near.sendto(far.recv(512), client)'
    eventually test -e listening
    echo 'nameserver 127.0.0.53' >"$WORLD/resolv.conf"
    resolves_by_policy
    echo 'nameserver 192.0.2.53' >"$WORLD/resolv.conf"
}
