"""Ask Prometheus' HTTP API, with timeouts and bounded retries."""

from __future__ import annotations

import base64
import json
import os
import re
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from http.client import HTTPException
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from .._aws.client import AwsError
from .._aws.signing import prometheus_region, signed_for_prometheus
from .._base.addresses import is_loopback
from .._base.errors import GatehouseError
from .._base.objects import JSON, dig
from .._kube.requests import TRANSIENT, pause
from .rules.period import Period

_ATTEMPTS = 3
_CHECK_URL = "Check kueue_usage_prometheus_url, which is the address before /api/v1."
_CHECK_CREDENTIALS = "Check kueue_usage_prometheus_token, or the username and password."

Labels = dict[str, str]


class PrometheusError(GatehouseError):
    """Prometheus could not be reached, or did not answer in full."""


@dataclass(frozen=True)
class Prometheus:
    url: str
    timeout: int
    token: str = field(default="", repr=False)
    username: str = ""
    password: str = field(default="", repr=False)
    ca_cert: str = ""
    tenant: str = ""
    aws_region: str = ""
    """The region of Amazon's managed Prometheus, where the address does not show it."""

    def faults(self) -> Iterator[str]:
        """Say what is wrong with these options. No message shows the address, which may hold a password."""
        if not _is_plain_address(self.url):
            yield (
                "prometheus_url is not a plain http or https address. Give one such as https://prometheus.example.org, "
                "without a query. Credentials have settings of their own."
            )
        else:
            yield from self._login_faults()
        if self.aws_region and not re.fullmatch(r"[a-z]+(-[a-z]+)+-[0-9]+", self.aws_region):
            yield f"prometheus_aws_region is {self.aws_region!r}. Give a region such as eu-west-1."
        if self.token and self.username:
            yield "prometheus_token and prometheus_username are both set. Give one of them."
        if self.password and not self.username:
            yield "prometheus_password is set without prometheus_username. Give both."
        for name, header in (("token", self.token), ("tenant", self.tenant)):
            if not (header.isascii() and header.isprintable()):
                yield f"prometheus_{name} has a line break or a character outside ASCII. Give only the {name}."
        if self.ca_cert and not os.path.isfile(self.ca_cert):
            yield f"prometheus_ca_cert is {self.ca_cert!r}, and there is no such file. Name a PEM file."

    def _login_faults(self) -> Iterator[str]:
        has_login = self.token or self.username
        if (has_login or self._signing_region) and urlsplit(self.url).scheme == "http" and not self._is_on_loopback:
            yield (
                "prometheus_url is an http address beyond this machine, so the credentials would travel in "
                "clear. Use https, or forward a port and give its address on localhost."
            )
        if has_login and self._signing_region:
            yield "Amazon's managed Prometheus takes only AWS credentials. Remove the token, or the username."

    @property
    def _signing_region(self) -> str | None:
        """The region for which requests are signed, if this is Amazon's managed Prometheus."""
        return self.aws_region or prometheus_region(urlsplit(self.url).hostname or "")

    @property
    def _is_on_loopback(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    def at_end(self, query: str, period: Period) -> list[tuple[Labels, float]]:
        """The query's values just after the last reading, so that a sum over the period's length includes it."""
        found = self._ask("query", query=query, time=_seconds(period.end_ms + 2))
        return [(each["metric"], float(each["value"][1])) for each in found]

    def presence(self, query: str, period: Period) -> list[tuple[Labels, list[int]]]:
        """The readings at which each series of the query has a value."""
        times = {"start": period.readings[0], "end": period.end_ms, "step": period.step_ms}
        found = self._ask("query_range", query=query, **{name: _seconds(value) for name, value in times.items()})
        return [(each["metric"], [round(moment * 1000) for moment, _value in each["values"]]) for each in found]

    def _ask(self, path: str, **form: str) -> list[JSON]:
        answer = _decoded(self._body(path, form))
        result: list[JSON] | None = dig(answer, "data", "result")
        if answer.get("status") != "success" or not isinstance(result, list):
            raise PrometheusError(f"The reply from {self.url} is not Prometheus' answer to a query. {_CHECK_URL}")
        # This is how Thanos and remote reads say that a store did not answer.
        if warnings := answer.get("warnings"):
            raise PrometheusError(f"The answer from {self.url} may be incomplete: {warnings[0]}. Mend that first.")
        return result

    def _body(self, path: str, form: dict[str, str]) -> bytes:
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._post(path, form)
            except HTTPError as error:
                if error.code not in TRANSIENT or attempt == _ATTEMPTS:
                    raise PrometheusError(self._refusal(error)) from None
                pause(attempt, error.headers.get("Retry-After"))
            except (OSError, HTTPException) as error:
                cause = error if isinstance(error, ssl.SSLError) else getattr(error, "reason", error)
                if isinstance(cause, ssl.SSLError | TimeoutError) or attempt == _ATTEMPTS:
                    raise PrometheusError(self._failure(cause)) from None
                pause(attempt)

    def _post(self, path: str, form: dict[str, str]) -> bytes:
        url, body = f"{self.url.rstrip('/')}/api/v1/{path}", urlencode(form).encode()
        with self._opener.open(request.Request(url, body, self._headers(url, body)), timeout=self.timeout) as reply:
            return bytes(reply.read())

    def _headers(self, url: str, body: bytes) -> dict[str, str]:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        if self.tenant:
            headers["X-Scope-OrgID"] = self.tenant
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        if self.username:
            headers["Authorization"] = f"Basic {base64.b64encode(f'{self.username}:{self.password}'.encode()).decode()}"
        if not self._signing_region:
            return headers
        try:
            return signed_for_prometheus(self._signing_region, url, headers, body)
        except AwsError as error:
            raise PrometheusError(f"Cannot sign a request to Amazon's managed Prometheus: {error}") from None

    @cached_property
    def _opener(self) -> request.OpenerDirector:
        """An opener that follows no redirect, since the credentials would follow too.

        Its proxies are the environment's alone: asking macOS for the system's kills a forked worker. Loopback has
        none, since that proxy would get the credentials in clear.
        """
        opener = request.OpenerDirector()
        for handler in (
            request.ProxyHandler({} if self._is_on_loopback else request.getproxies_environment()),
            request.HTTPHandler(),
            request.HTTPSHandler(context=ssl.create_default_context(cafile=self.ca_cert or None)),
            request.UnknownHandler(),
            request.HTTPErrorProcessor(),
            request.HTTPDefaultErrorHandler(),
        ):
            opener.add_handler(handler)
        return opener

    def _refusal(self, error: HTTPError) -> str:
        what = f"Prometheus at {self.url} answered {error.code}"
        if error.code in (401, 403) and self._signing_region:
            return f"{what}. The AWS credentials need aps:QueryMetrics on this workspace, in {self._signing_region}."
        if error.code in (401, 403):
            return f"{what}. {_CHECK_CREDENTIALS}"
        if error.code < 400:
            return f"{what}, a redirect, perhaps to a login page. {_CHECK_URL} {_CHECK_CREDENTIALS}"
        try:
            reason = _decoded(error.read()).get("error")
        except (OSError, HTTPException):
            reason = None
        return f"{what}: {reason}. Mend that, and run this again." if reason else f"{what}. {_CHECK_URL}"

    def _failure(self, cause: object) -> str:
        if isinstance(cause, TimeoutError):
            return f"Prometheus at {self.url} did not answer in {self.timeout} seconds. Raise kueue_usage_timeout."
        advice = "Check kueue_usage_prometheus_ca_cert." if isinstance(cause, ssl.SSLError) else _CHECK_URL
        return f"Cannot reach Prometheus at {self.url}: {cause}. {advice}"


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_whole and url.isascii() and url.isprintable() and not {*url} & {*"@?# "}


def _decoded(body: bytes) -> JSON:
    try:
        document = json.loads(body)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.3f}"
