/* Converts between socket addresses and the policy's endpoints. */
#include "interpose/system/address.h"

#include <netdb.h>
#include <string.h>

static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};
static const uint8_t loopback_v4[4] = {127, 0, 0, 1};

socklen_t address_size(const union inet_address *address)
{
    return address->any.sa_family == AF_INET6 ? sizeof address->v6 : sizeof address->v4;
}

void address_set_port(union inet_address *address, uint16_t port)
{
    if (address->any.sa_family == AF_INET6)
        address->v6.sin6_port = htons(port);
    else
        address->v4.sin_port = htons(port);
}

void address_set_loopback(union inet_address *address)
{
    if (address->any.sa_family != AF_INET6)
        memcpy(&address->v4.sin_addr, loopback_v4, sizeof loopback_v4);
    else if (address_is_v4(address->v6.sin6_addr.s6_addr))
        memcpy(address->v6.sin6_addr.s6_addr + 12, loopback_v4, sizeof loopback_v4);
    else
        address->v6.sin6_addr = in6addr_loopback;
}

bool address_from_text(const char *text, union inet_address *address)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (getaddrinfo(text, NULL, &hints, &found) != 0)
        return false;
    memset(address, 0, sizeof *address);
    memcpy(address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

struct endpoint address_endpoint(const union inet_address *address)
{
    struct endpoint endpoint = {.has_address = true};
    if (address->any.sa_family == AF_INET6) {
        memcpy(endpoint.address, &address->v6.sin6_addr, 16);
        endpoint.port = ntohs(address->v6.sin6_port);
    } else {
        memcpy(endpoint.address, mapped_prefix, sizeof mapped_prefix);
        memcpy(endpoint.address + 12, &address->v4.sin_addr, 4);
        endpoint.port = ntohs(address->v4.sin_port);
    }
    return endpoint;
}

bool address_is_v4(const uint8_t address[16])
{
    return memcmp(address, mapped_prefix, sizeof mapped_prefix) == 0;
}

bool address_is_loopback(const uint8_t address[16])
{
    return address_is_v4(address) ? address[12] == 127
                                  : memcmp(address, &in6addr_loopback, 16) == 0;
}

bool address_is_wildcard(const uint8_t address[16])
{
    size_t start = address_is_v4(address) ? 12 : 0;
    return memcmp(address + start, &in6addr_any, 16 - start) == 0;
}
