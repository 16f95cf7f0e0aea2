/* Base64, as in Basic authentication. */
#pragma once

#include "policy/base/text.h"

void base64_encode(struct text *text, const void *bytes, size_t size);

/* Padding is optional. False if the input is not base64. */
bool base64_decode(struct text *text, const char *encoded, size_t length);
