"""Sign a request to Amazon's managed Prometheus."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from .._base.libraries import botocore
from .client import AwsError, in_session

_PROMETHEUS_HOST = re.compile(
    r"(?:.+\.)?aps-workspaces(?:-fips)?\.([a-z0-9-]+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)"
)


def prometheus_region(host: str) -> str | None:
    """The region of a host of Amazon's managed Prometheus, or None for any other host."""
    found = _PROMETHEUS_HOST.fullmatch(host)
    return found[1] if found else None


def signed_for_prometheus(region: str, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
    """The headers of a POST, with a signature by the credentials that boto3 finds."""
    credentials = _credentials(region)
    request = botocore("awsrequest").AWSRequest("POST", url, headers, body)
    # Temporary credentials renew themselves here, which can fail or hang like any other request.
    current = in_session(region, lambda _session: credentials.get_frozen_credentials())
    botocore("auth").SigV4Auth(current, "aps", region).add_auth(request)
    return dict(request.headers)


@cache
def _credentials(region: str) -> Any:
    credentials = in_session(region, lambda session: session.get_credentials())
    if credentials is None:
        raise AwsError("boto3 found no AWS credentials. Log in, or set AWS_PROFILE.")
    return credentials
