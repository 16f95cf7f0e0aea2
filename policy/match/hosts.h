/*
 * Hosts as rules name them, and the keys under which they are indexed: a host's node has a child
 * for each protocol and port. Safe in a signal handler and after vfork.
 */
#pragma once

#include "policy/match/policy.h"

#define HOST_NAME_LIMIT 253
#define ADDRESS_BITS 128
#define IPV4_OFFSET 96 /* the bits before an IPv4 address in its mapped form */

enum host_kind { HOST_ANY, HOST_NAME, HOST_SUFFIX, HOST_RANGE, HOST_LOOPBACK };

struct host_pattern {
    enum host_kind kind;
    char name[HOST_NAME_LIMIT + 1]; /* HOST_NAME, HOST_SUFFIX: in lower case */
    uint8_t address[16];
    unsigned bits; /* HOST_RANGE: the length of the prefix */
    uint16_t port; /* 0 for any */
    bool udp;
};

struct range_key {
    char bytes[17];
};

struct port_key {
    char bytes[3];
};

extern const uint8_t loopback_ipv4[16], loopback_ipv6[16];

struct range_key range_key(const uint8_t address[16], unsigned bits);
struct port_key port_key(uint16_t port, bool udp);

bool address_parse(const char *text, uint8_t address[16]);
bool address_is_ipv4(const uint8_t address[16]);

/* Gives one form to addresses with one meaning: connecting to the unspecified address reaches
 * loopback, and listening on that of either family is listening everywhere. */
void address_settle(uint8_t address[16], enum op op);
