"""Ask one of AWS's services, with the credentials that boto3 finds, and within a time limit."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

from .._base.deadline import call_within
from .._base.errors import GatehouseError
from .._base.libraries import boto3, botocore

Answer = TypeVar("Answer")

# Half of a submitter's Lease, under which the guard's events are sent.
_PATIENCE_SECONDS = 10
_CLIENT = {"connect_timeout": 3, "read_timeout": 5, "retries": {"mode": "standard", "total_max_attempts": 2}}


class AwsError(GatehouseError):
    """AWS gave no answer, for whatever reason."""


def ask_aws(service: str, region: str | None, request: Callable[[Any], Answer]) -> Answer:
    """Call `request` with a client of that service. Without a region, boto3 takes the environment's."""

    def ask(session: Any) -> Answer:
        return request(session.client(service, config=botocore("config").Config(**_CLIENT)))

    return in_session(region, ask)


def in_session(region: str | None, request: Callable[[Any], Answer]) -> Answer:
    """Call `request` with a session of boto3, and turn any failure into an AwsError."""
    # Without any proxy variable, Python asks macOS for its proxies, which kills a forked worker.
    if not any(name.lower().endswith("_proxy") and value for name, value in os.environ.items()):
        os.environ["no_proxy"] = "*"
    try:
        session = boto3().Session(region_name=region or None)
        return call_within(_PATIENCE_SECONDS, lambda: request(session))
    except TimeoutError:
        raise AwsError(f"AWS did not answer within {_PATIENCE_SECONDS} seconds.") from None
    except Exception as error:  # Credential providers raise more than botocore's own errors.
        raise AwsError(f"{str(error).strip().rstrip('.') or type(error).__name__}.") from None
