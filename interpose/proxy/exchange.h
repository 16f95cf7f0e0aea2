/* Serves one client of the proxy, a request at a time. */
#pragma once

/* `gateway` is a socket for this client alone. The caller closes both. */
void exchange_serve(int gateway, int client);
