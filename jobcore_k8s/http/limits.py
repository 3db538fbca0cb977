"""The limits of a pool of connections."""

# A controller keeps up to 256 writes in flight. The rest is for its reads and events.
POOL_SIZE = 320
CONNECT_TIMEOUT = 5.0
# A handshake costs the CPU of many requests, but load balancers drop what is idle for a minute.
IDLE_TIMEOUT = 45.0
