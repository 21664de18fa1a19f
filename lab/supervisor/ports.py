"""Free ports on loopback."""

import socket

LOOPBACK = "127.0.0.1"


def reserve_port() -> int:
    """Return a free port that no other cluster will be given before its server has started.

    Closing an accepted connection leaves the port in TIME_WAIT for a minute. The kernel then hands it to nobody who
    asks for any port, while a server that names it, with SO_REUSEADDR as all Go servers do, can still have it.
    """
    with socket.create_server((LOOPBACK, 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])
