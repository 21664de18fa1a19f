"""The Prometheus by which allowances are counted, and how the CronJob comes by it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from ..._aws.signing import prometheus_region
from ..._base.addresses import is_loopback
from ..._base.objects import JSON, fingerprint
from ..._changes.cron_jobs import SECRET_FOLDER, TIMEKEEPER_INSTALLATION
from ..._prometheus.client import Prometheus
from ..._prometheus.history import cluster_label_faults

# A Prometheus that hangs holds up the other duties for this long.
PROMETHEUS_TIMEOUT = 20
NO_PROMETHEUS = "kueue_usage_prometheus_url is not set. Give the address of the Prometheus that scrapes Kueue."
_SECRET = f"{TIMEKEEPER_INSTALLATION.namespace}/{TIMEKEEPER_INSTALLATION.name}"
_IN_THE_CRON_JOB = (
    "The CronJob takes another address from kueue_timekeeper_prometheus_url, and its token, password or ca.crt from "
    f"the Secret {_SECRET}."
)


@dataclass(frozen=True)
class Meter:
    """A Prometheus, and the labels of this cluster's series in it."""

    prometheus: Prometheus
    labels: JSON
    advice: str = ""
    """What to add to an error."""

    @classmethod
    def of(cls, settings: JSON) -> Self:
        """The meter of the option `timekeeper_prometheus`, which has no credentials."""
        login = {key: settings[key] for key in ("username", "tenant")}
        return cls(Prometheus(settings["url"], PROMETHEUS_TIMEOUT, **login), settings["labels"], _IN_THE_CRON_JOB)

    @classmethod
    def in_pod(cls, argument: str) -> Self:
        """The meter of the CronJob's argument, with the credentials that its Secret has."""
        meter = cls.of(json.loads(argument))
        files = {path.name: path for path in Path(SECRET_FOLDER).glob("*")}
        secrets = {key: files[key].read_text().rstrip("\r\n") for key in ("token", "password") if key in files}
        prometheus = replace(
            meter.prometheus,
            token=secrets.get("token", ""),
            password=secrets.get("password", ""),
            ca_cert=str(files.get("ca.crt", "")),
        )
        return replace(meter, prometheus=prometheus)

    @property
    def selection(self) -> str:
        """A fingerprint of which figures it selects. The address is no part, since it can differ with who asks."""
        return fingerprint(self.prometheus.tenant, self.labels)

    def faults(self) -> Iterator[str]:
        yield from (*self.prometheus.faults(), *cluster_label_faults(self.labels))

    def cron_job_warnings(self) -> Iterator[str]:
        """Say why a Pod will not be able to ask this Prometheus."""
        host = urlsplit(self.prometheus.url).hostname or ""
        if is_loopback(host):
            yield (
                f"The timekeeper's Pod will look for Prometheus on its own {host}. For the allowances to count, give "
                "its address within the cluster in kueue_timekeeper_prometheus_url."
            )
        elif prometheus_region(host):
            yield (
                "The timekeeper's Pod cannot sign requests to Amazon's managed Prometheus. For the allowances to "
                "count, give a signing proxy in kueue_timekeeper_prometheus_url, or set kueue_timekeeper to external."
            )
