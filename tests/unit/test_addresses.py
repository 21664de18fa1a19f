"""Which hosts are this machine itself."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.addresses import is_loopback


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "127.8.9.10", "::1", "0:0:0:0:0:0:0:1"])
def test_a_host_on_loopback(host):
    assert is_loopback(host)


@pytest.mark.parametrize("host", ["", "192.0.2.7", "2001:db8::1", "localhost.invalid", "127.0.0.1.invalid", "::"])
def test_a_host_beyond_loopback(host):
    assert not is_loopback(host)
