/* Remembers by which names the sandbox came to know each address. */
#pragma once

#include "interpose/lookup.h"
#include "interpose/supervisor/call.h"

/* A connect request that owns its host name. Do not copy it. */
struct destination {
    struct request request;
    struct decision decision;
    char name[HOST_NAME_SIZE];
    bool local;    /* the address is surely this host's */
    bool approved; /* the verdict is `ask`, and the user said yes when the name was looked up */
};

void names_remember(const char *name, const struct host *host);

/* The user has agreed to a lookup of this endpoint, and so to the next connect to it. */
void names_approve(const struct endpoint *endpoint);

/* The name last looked up for an address. */
bool names_recall(const uint8_t address[16], char name[HOST_NAME_SIZE]);

/* The latest of an address's names that passes a test. */
bool names_find(const uint8_t address[16], bool (*test)(const char *name, const void *context),
                const void *context, char name[HOST_NAME_SIZE]);

/* Decides on an address under each of its names, and keeps the most lenient verdict. */
void names_decide(const struct policy *policy, const union inet_address *address, bool udp,
                  struct destination *destination);

/* Sets own_address if the address may be this host's, and returns whether it surely is. */
bool names_locate(struct endpoint *endpoint);
