"""Rules about a host's name or address. No name is ever resolved."""

from __future__ import annotations

import ipaddress


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Parse the host as an IP address. A name gives None."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    """Whether the host is this machine itself. Give it as `urlsplit(url).hostname` does: without port or brackets."""
    address = ip_address(host)
    return address.is_loopback if address else host == "localhost"
