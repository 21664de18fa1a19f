"""The objects through which Datadog and Prometheus scrape Kueue's controller.

They hang on a Service of their own. Nothing here is part of Kueue's release or of its Pods, so no change to telemetry
can restart the controller or fail its upgrade.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ..._base.checks import label_faults, mapping_of, text, then
from ..._base.errors import raise_faults
from ..._base.names import APP_NAME_LABEL, MANAGED_BY_LABEL, MANAGER, name_faults, ours
from ..._base.objects import JSON
from ..._base.resources import Resource
from ..._inventory.settings import TelemetrySettings
from ..._records.names import OWN_TOKEN_ANNOTATION
from ..._records.records import TelemetryRecord
from .alerts import alert_rules

NAME = "gatehouse-kueue-metrics"
DATADOG_ANNOTATION = "ad.datadoghq.com/endpoints.checks"

_TOKEN_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/token"
_PORT = 8443
_SERVICE_LABELS = {MANAGED_BY_LABEL: MANAGER, APP_NAME_LABEL: NAME}
# Datadog bills each series. It names a counter without its "_total".
_DATADOG_METRICS = (
    "pending_workloads",
    "admitted_active_workloads",
    "admitted_workloads",
    "cluster_queue_nominal_quota",
    "cluster_queue_resource_usage",
    "quota_reserved_wait_time_seconds",
    "admission_wait_time_seconds",
    "evicted_workloads",
)


@dataclass(frozen=True)
class Scope:
    """What is scraped, and which of its series are of interest."""

    selector: Mapping[str, str]
    queues: Collection[str]
    flavors: Collection[str]
    resources: Collection[str]
    priority_classes: Collection[str]


def checked_telemetry(record: TelemetryRecord, prefix: str = "") -> TelemetryRecord:
    """The record as it is stored, which is empty without a scraper. `prefix` goes before its names in messages."""
    seconds = record.wait_alert_seconds
    raise_faults(
        *(_account_faults(prefix + scraper, account) for scraper, account in accounts(record).items()),
        then(mapping_of(text), label_faults)(record.prometheus_labels, f"{prefix}prometheus_labels"),
        [] if seconds > 0 else [f"{prefix}wait_alert_seconds is {seconds}. Use 1 or more."],
    )
    return record if accounts(record) else TelemetryRecord()


def wanted_telemetry(settings: TelemetrySettings) -> TelemetryRecord:
    record = TelemetryRecord(
        datadog=settings.telemetry_datadog,
        prometheus=settings.telemetry_prometheus,
        prometheus_labels=settings.telemetry_prometheus_labels,
        wait_alert_seconds=settings.telemetry_wait_alert_seconds,
    )
    return checked_telemetry(record, "kueue_telemetry_")


def accounts(record: TelemetryRecord) -> dict[str, str]:
    """The service account of each scraper that is configured."""
    return {
        name: account for name, account in (("datadog", record.datadog), ("prometheus", record.prometheus)) if account
    }


def service(record: TelemetryRecord, scope: Scope) -> JSON:
    checks = json.dumps({"openmetrics": {"instances": [_datadog_instance(scope)]}}) if record.datadog else None
    return {
        "metadata": {"labels": _SERVICE_LABELS, "annotations": {DATADOG_ANNOTATION: checks}},
        "spec": {
            "clusterIP": "None",
            "selector": dict(scope.selector),
            "ports": [{"name": "https", "port": _PORT, "targetPort": "metrics", "protocol": "TCP"}],
        },
    }


def reader_role() -> JSON:
    return {"metadata": ours(), "rules": [{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]}


def discovery_role() -> JSON:
    """What Prometheus needs in order to find the Pods behind the Service."""
    verbs = ["get", "list", "watch"]
    rules = [
        {"apiGroups": [""], "resources": ["endpoints", "pods", "services"], "verbs": verbs},
        {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": verbs},
    ]
    return {"metadata": ours(), "rules": rules}


def binding(role_kind: Resource, service_accounts: Collection[str]) -> JSON:
    pairs = (account.split("/") for account in dict.fromkeys(service_accounts))
    return {
        "metadata": ours(),
        "roleRef": {"apiGroup": role_kind.group, "kind": role_kind.kind, "name": NAME},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name} for namespace, name in pairs],
    }


def scraping_account() -> JSON:
    return {"metadata": ours(), "automountServiceAccountToken": False}


def scraping_token() -> JSON:
    """The Secret for a Prometheus that cannot use its own token. Kubernetes fills in one that never expires."""
    annotations = {"kubernetes.io/service-account.name": NAME}
    return {"metadata": ours() | {"annotations": annotations}, "type": "kubernetes.io/service-account-token"}


def service_monitor(record: TelemetryRecord, *, with_secret: bool) -> JSON:
    # Kueue signs the certificate of its metrics endpoint itself, anew at each start.
    endpoint = {
        "port": "https",
        "scheme": "https",
        "authorization": {"type": "Bearer", "credentials": {"name": NAME, "key": "token"}} if with_secret else None,
        "bearerTokenFile": None if with_secret else _TOKEN_FILE,
        "tlsConfig": {"insecureSkipVerify": True},
    }
    return {
        "metadata": _selectable(record) | {"annotations": {OWN_TOKEN_ANNOTATION: None if with_secret else "1"}},
        "spec": {"selector": {"matchLabels": _SERVICE_LABELS}, "endpoints": [endpoint]},
    }


def prometheus_rule(record: TelemetryRecord, scope: Scope) -> JSON:
    group = {"name": "gatehouse-kueue", "rules": alert_rules(scope.queues, record.wait_alert_seconds)}
    return {"metadata": _selectable(record), "spec": {"groups": [group]}}


def _selectable(record: TelemetryRecord) -> JSON:
    return {"labels": record.prometheus_labels | ours()["labels"]}


def _datadog_instance(scope: Scope) -> JSON:
    wanted = {
        "cluster_queue": scope.queues,
        "flavor": scope.flavors,
        "resource": scope.resources,
        "priority_class": [*scope.priority_classes, ""],
    }
    # The check can only exclude, so each pattern matches all but what is wanted.
    others = {label: [f"^(?!({'|'.join(map(re.escape, values))})$)"] for label, values in wanted.items()}
    return {
        "openmetrics_endpoint": f"https://%%host%%:{_PORT}/metrics",
        "namespace": "kueue",
        "raw_metric_prefix": "kueue_",
        "metrics": [*_DATADOG_METRICS],
        "exclude_metrics_by_labels": others | {"replica_role": ["^follower$"]},
        "histogram_buckets_as_distributions": True,
        "tls_verify": False,
        "tls_ignore_warning": True,
        "auth_token": {
            "reader": {"type": "file", "path": _TOKEN_FILE},
            "writer": {"type": "header", "name": "Authorization", "value": "Bearer <TOKEN>"},
        },
    }


def _account_faults(variable: str, account: str) -> list[str]:
    namespace, slash, name = account.partition("/")
    if slash and not any(name_faults(variable, part, 253) for part in (namespace, *name.split("."))):
        return []
    return [f"{variable} is {account!r}. Give the scraper's service account as namespace/name."]
