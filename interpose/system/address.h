/* Converts between socket addresses and the policy's endpoints. */
#pragma once

#include "interpose/lookup.h"
#include "policy/match/policy.h"

#include <sys/socket.h>

socklen_t address_size(const union inet_address *address);
void address_set_port(union inet_address *address, uint16_t port);

/* Keeps the port and the family, so a mapped IPv4 address stays mapped. */
void address_set_loopback(union inet_address *address);

/* Reads an address in any form that getaddrinfo takes for numeric. */
bool address_from_text(const char *text, union inet_address *address);

struct endpoint address_endpoint(const union inet_address *address);

/* These take an endpoint's address. */
bool address_is_v4(const uint8_t address[16]);
bool address_is_loopback(const uint8_t address[16]);
bool address_is_wildcard(const uint8_t address[16]);
