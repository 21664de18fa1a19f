"""The options that say where Prometheus is, and how to log in."""

from __future__ import annotations

from .._base.objects import JSON
from .._prometheus.client import Prometheus
from .task import Task

PROMETHEUS_OPTIONS: JSON = {
    "prometheus_token": {"type": "str", "default": "", "no_log": True},
    "prometheus_username": {"type": "str", "default": ""},
    "prometheus_password": {"type": "str", "default": "", "no_log": True},
    "prometheus_ca_cert": {"type": "path"},
    "prometheus_tenant": {"type": "str", "default": ""},
    "prometheus_aws_region": {"type": "str", "default": ""},
}


def prometheus_of(task: Task, timeout: int) -> Prometheus:
    """The Prometheus of these options and `prometheus_url`."""
    params = task.params
    prometheus = Prometheus(
        url=params["prometheus_url"],
        timeout=timeout,
        token=params["prometheus_token"].strip(),  # One that was read from a file ends in a line break.
        username=params["prometheus_username"],
        password=params["prometheus_password"],
        ca_cert=params["prometheus_ca_cert"] or "",
        tenant=params["prometheus_tenant"],
        aws_region=params["prometheus_aws_region"],
    )
    task.hide(filter(None, [prometheus.token]))
    return prometheus
