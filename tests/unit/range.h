/* cmocka 2 deprecates its check of a range, and cmocka 1 lacks the replacement. */
#pragma once

#define assert_between(value, low, high)                                      \
    do {                                                                      \
        long long found = (value);                                            \
        if (found < (long long)(low) || found > (long long)(high))            \
            fail_msg("%s is %lld, not %s to %s", #value, found, #low, #high); \
    } while (0)
