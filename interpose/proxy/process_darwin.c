/* macOS has no supervisor, so the proxy has no process of its own there. */
#include "interpose/proxy/proxy.h"

int proxy_main(void)
{
    return 1;
}
