"""The rules of costs, and the signature for Amazon's managed Prometheus."""

import csv
import hashlib
import hmac
import io
import os
import re
import sys
import urllib.request
from functools import reduce

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._aws import signing
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.usage.report import usage_csv
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.usage.rules.ledger import (
    ledger_figures,
    ledger_rows,
    namespace_entries,
    queue_entries,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.usage.rules.prices import Prices
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus.client import Prometheus, PrometheusError
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus.rules.period import Period
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import QueueNames

from tests.support.scripted_server import ScriptedServer

GPU = "nvidia.com/gpu"
HOUR = Period.parse("1h", "", "", 1_800_000_000)
ANSWER = {"status": "success", "data": {"result": []}}


def prices(**by_flavor):
    return Prices.parse(by_flavor, QueueNames())


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        ({"h100": 6.5}, "prices.h100: found 6.5. Give a mapping"),
        *(({"h100": {GPU: price}}, "plain number") for price in ("$6", "6,5", -1, "nan", "inf", None, True, [6])),
        ({"h100": {"gpu": 6}}, f"Did you mean {GPU}"),
        ({"H100": {GPU: 6}}, "lower-case"),
    ],
)
def test_a_bad_price_is_named(raw, words):
    with pytest.raises(InvalidInput, match=words):
        prices(**raw)


@pytest.mark.parametrize(
    ("given", "cost", "unpriced"),
    [
        ({"h100": {GPU: "2.5", "cpu": 0}}, 10, []),
        ({"h100": {GPU: 1}, "hawk-h100": {GPU: 2}}, 8, ["cpu of hawk-h100"]),
        ({"l4": {GPU: 1}}, None, ["cpu of hawk-h100", f"{GPU} of hawk-h100"]),
    ],
)
def test_what_has_no_price_is_named_and_is_not_free(given, cost, unpriced):
    used = {("q", "hawk-h100", GPU): 4, ("q", "hawk-h100", "cpu"): 9, ("q", "hawk-h100", "memory"): 0}
    row = ledger_figures(queue_entries(used, {}), prices(**given))
    assert (row["cost"], row["unpriced"]) == (cost, unpriced)


@pytest.mark.parametrize(
    ("routes", "rows"),
    [
        ({"a": "one", "b": "one", "c": "two"}, [("one", "a", 1), ("one", "b", 2), ("two", "c", 4)]),
        ({"a": "one", "c": "two"}, [("one", "a", 1), ("two", "c", 4), (None, "b", 2)]),
        ({"a": "one", "b": "two", "c": "two"}, [("one", "a", 1), (None, "b", 2), (None, "c", 4)]),
    ],
    ids=["as it was", "a LocalQueue has gone", "a namespace has moved"],
)
def test_a_namespace_is_never_charged_to_a_queue_that_did_not_have_its_hours(routes, rows):
    of_queues = queue_entries({("one", "f", GPU): 3, ("two", "f", GPU): 4}, {})
    used = {(name, "main", "f", GPU): hours for name, hours in {"a": 1, "b": 2, "c": 4}.items()}
    entries = namespace_entries(used, of_queues, lambda namespace, _name: routes.get(namespace))
    found = ledger_rows(entries, ["queue", "namespace"], prices())
    assert [(row["queue"], row["namespace"], row["gpu_hours"]) for row in found] == rows


def test_every_name_stays_text_in_the_divided_csv():
    entries, by, given = queue_entries({("1e5", "007", "=1"): 1}, {}), ["flavor", "queue"], prices(l4={GPU: 1})
    report = {"start": "", "end": "", "coverage": 1, "gaps": [], "by": by, "total": ledger_figures(entries, given)}
    (row,) = csv.DictReader(io.StringIO(usage_csv(report | {"rows": ledger_rows(entries, by, given)})))
    assert [row[key] for key in ("flavor", "queue", "cost", "unpriced")] == ["'007", "'1e5", "", "'=1 of 007"]


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("aps-workspaces.eu-west-1.amazonaws.com", "eu-west-1"),
        ("aps-workspaces-fips.us-east-2.api.aws", "us-east-2"),
        ("vpce-0a-b1.aps-workspaces.us-west-2.vpce.amazonaws.com", "us-west-2"),
        ("aps-workspaces.eu-west-1.amazonaws.com.example.org", None),
        ("prometheus.example.org", None),
    ],
)
def test_only_amazons_own_addresses_are_signed_for_unasked(host, region):
    assert signing.prometheus_region(host) == region


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A Prometheus, with nothing in the environment that could lead boto3 to credentials or to a proxy."""
    own = {name: value for name, value in os.environ.items() if not re.match(r"AWS_|BOTO|.*_proxy$", name, re.I)}
    nowhere = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), str(tmp_path / "none"))
    monkeypatch.setattr(os, "environ", own | nowhere | {"AWS_EC2_METADATA_DISABLED": "true"})
    signing._credentials.cache_clear()
    with ScriptedServer() as scripted:
        yield scripted
    signing._credentials.cache_clear()


def signature_of(received, names, scope, secret):
    """Signature Version 4, as AWS works it out from the request that arrived."""

    def digest(data):
        return hashlib.sha256(data).hexdigest()

    headers = "".join(f"{name}:{received.headers[name]}\n" for name in names.split(";"))
    canonical = "\n".join([received.method, received.path, "", headers, names, digest(received.body)])
    signed = "\n".join(["AWS4-HMAC-SHA256", received.headers["X-Amz-Date"], scope, digest(canonical.encode())])
    steps = [*scope.split("/"), signed]
    return reduce(lambda key, text: hmac.digest(key, text.encode(), "sha256"), steps, f"AWS4{secret}".encode()).hex()


def test_a_request_to_amazon_is_signed_or_says_why_not(server):
    prometheus = Prometheus(f"{server.url}/workspaces/ws-1/", 30, aws_region="eu-west-1")
    with pytest.raises(PrometheusError, match=r"Amazon's managed Prometheus: .* no AWS credentials"):
        prometheus.at_end("up", HOUR)
    os.environ.update(AWS_ACCESS_KEY_ID="key", AWS_SECRET_ACCESS_KEY="hush", AWS_SESSION_TOKEN="session")
    server.script((200, ANSWER), (403, "no"))
    assert prometheus.at_end('up{a=~"b c+"}', HOUR) == []
    (received,) = server.requests
    scope, names, signature = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=key/(\d{8}/eu-west-1/aps/aws4_request), SignedHeaders=(\S+), Signature=(\w+)",
        received.headers["Authorization"],
    ).groups()
    assert {"host", "x-amz-security-token"} <= {*names.split(";")}
    assert signature == signature_of(received, names, scope, "hush")
    with pytest.raises(PrometheusError, match="aps:QueryMetrics"):
        prometheus.at_end("up", HOUR)


@pytest.mark.parametrize("through_a_proxy", [False, True])
def test_the_system_is_never_asked_for_proxies(server, monkeypatch, through_a_proxy):
    """On macOS that kills a forked worker. These stand in for what urllib does there without any proxy variable."""

    def on_macos(from_the_environment):
        return lambda *host: from_the_environment(*host) if urllib.request.getproxies_environment() else sys.exit()

    monkeypatch.setattr(urllib.request, "getproxies", on_macos(urllib.request.getproxies_environment))
    monkeypatch.setattr(urllib.request, "proxy_bypass", on_macos(urllib.request.proxy_bypass_environment))
    monkeypatch.setattr(Prometheus, "_is_on_loopback", False)
    if through_a_proxy:
        os.environ["http_proxy"] = server.url
    server.script((200, ANSWER))
    assert Prometheus(server.url, 30).at_end("up", HOUR) == []
    assert server.requests[0].path == f"{server.url if through_a_proxy else ''}/api/v1/query"
