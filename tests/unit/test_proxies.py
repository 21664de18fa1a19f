"""Which proxy a server gets, where kubectl cannot be the judge because the server is not on loopback."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.kubeconfig import Target
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.proxies import proxy_for

BOTH = {"HTTPS_PROXY": "secure.invalid:3128", "https_proxy": "unused.invalid", "http_proxy": "plain.invalid"}


def chosen(server, environ, no_proxy=None):
    return proxy_for(Target({"server": server}, {}), no_proxy, environ)


def test_the_servers_scheme_chooses_the_variable():
    assert str(chosen("https://api.invalid", BOTH)) == "http://secure.invalid:3128 (from HTTPS_PROXY)"
    assert str(chosen("http://api.invalid", BOTH)) == "http://plain.invalid:80 (from http_proxy)"


@pytest.mark.parametrize(
    ("server", "no_proxy", "is_direct"),
    [
        ("localhost:6443", "", True),
        ("[::1]", "", True),
        ("192.0.2.7", "192.0.2.1/24", True),
        ("192.0.2.7", "192.0.2.7:443", True),
        ("192.0.2.7", "192.0.2.7:6443, 192.0.2.8/29, 2.7, .7, a/b, :443, ::/0", False),
        ("[2001:db8::7]", "2001:DB8::/32", True),
        ("[2001:db8::7]", "2001:db8:0::7", True),
        ("[2001:db8::7]:6443", "[2001:db8::7]:6443", True),
        ("[2001:db8::7]", "[2001:db8::7]:6443", False),
        ("API.example.invalid/k8s/clusters/one", "example.invalid", True),
        ("example.invalid", "example.invalid:", True),
        ("example.invalid", ".example.invalid,*.example.invalid,ample.invalid,*invalid,,:", False),
    ],
)
def test_no_proxy(server, no_proxy, is_direct):
    assert (chosen(f"https://{server}", BOTH | {"NO_PROXY": no_proxy}) is None) == is_direct


def test_the_option_takes_the_place_of_the_variable():
    assert chosen("https://api.invalid", BOTH | {"NO_PROXY": "*"}, no_proxy="other.invalid")
    assert not chosen("https://api.invalid", BOTH, no_proxy="api.invalid")


@pytest.mark.parametrize(
    "url",
    [
        "socks4://me:hunter2@proxy.invalid:1080",
        "http://me:hunter2@",
        "http://me:hunter2@[proxy",
        "http://me:hunter2/@proxy.invalid",
        "http://me:12#hunter2@proxy.invalid",
    ],
)
def test_a_url_that_cannot_be_used_is_refused_and_not_quoted(url):
    with pytest.raises(InvalidInput, match="The proxy in HTTPS_PROXY is not a URL") as raised:
        chosen("https://api.invalid", {"HTTPS_PROXY": url})
    assert "hunter2" not in str(raised.value)
