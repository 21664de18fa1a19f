"""Create, check and remove what lets Datadog and Prometheus scrape the controller."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, dig
from ..._base.patches import exactly
from ..._base.resources import (
    CLUSTER_QUEUE,
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    ROLE,
    ROLE_BINDING,
    SECRET,
    SERVICE_ACCOUNT,
    SUBJECT_REVIEW,
    Resource,
)
from ..._kube import Cluster, Need, Request, Writer, require_permissions
from ..._kube.permissions import skip_if_forbidden_in_plan
from ..._kueue.cluster_queue import ClusterQueue
from ..._live.controller.configuration import read_kueue_configuration
from ..._live.controller.status import Controller, read_controller
from ..._records.earlier_releases import has_first_alerts
from ..._records.records import ClusterRecord, TelemetryRecord
from ..._records.store import (
    read_cluster_record,
    read_telemetry_record,
    record_needs,
    require_owner,
    update_telemetry_record,
)
from ..review.empty_variables import telemetry_harms
from ..review.verdict import Review
from . import scraping
from .scraping import NAME, Scope, accounts
from .tokens import PROMETHEUS, takes_own_token

_SERVICE = Resource("v1", "Service", "services", namespaced=True)
_SERVICE_MONITOR = Resource("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors", namespaced=True)
_PROMETHEUS_RULE = Resource("monitoring.coreos.com/v1", "PrometheusRule", "prometheusrules", namespaced=True)
_FOR_ALL = (_SERVICE, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
# Kubernetes deletes a token whose account is missing. The ServiceMonitor moves to the token once all else is there.
_FOR_PROMETHEUS = (ROLE, ROLE_BINDING, SERVICE_ACCOUNT, SECRET, _PROMETHEUS_RULE, _SERVICE_MONITOR)
# What an earlier release made just as this one does.
_UNCHANGED = (_SERVICE, CLUSTER_ROLE, ROLE, ROLE_BINDING)


def ensure_telemetry(
    writer: Writer, owner: str, wanted: TelemetryRecord, review: Review, warn: Callable[[str], None]
) -> JSON:
    cluster, result = writer.cluster, {"scrapers": [*accounts(wanted)]}
    with cluster.prefetched(partial(read_telemetry_record, cluster)):
        recorded = read_telemetry_record(cluster)
    if not (accounts(wanted) or accounts(recorded)):
        return result
    if wanted.prometheus and not (cluster.serves(_SERVICE_MONITOR) and cluster.serves(_PROMETHEUS_RULE)):
        raise Refused(
            f"kueue_telemetry_prometheus is set, but this cluster does not serve {_SERVICE_MONITOR.api_version}. "
            "Install the Prometheus Operator first, or leave it empty."
        )
    record = read_cluster_record(cluster)
    if record.published_queues is None and writer.check_mode:
        warn("Telemetry would be set up once the install stage has passed.")
        return result
    require_owner(record, owner, record.queues.names)
    review.conclude(telemetry_harms(recorded, wanted))
    controller = _controller(cluster, record)
    kinds = _kinds(wanted, recorded)
    needed = [Need(verb, kind, _home(kind, controller)) for kind in kinds for verb in ("create", "patch", "delete")]
    if wanted.prometheus:
        needed.append(Need("list", PROMETHEUS, wanted.prometheus.partition("/")[0]))
    require_permissions(cluster, "set up telemetry", [*needed, *record_needs("telemetry")])

    # The record is how a later run knows what to remove, so it keeps a scraper or a label until that has gone.
    both = {name: getattr(wanted, name) or getattr(recorded, name) for name in ("datadog", "prometheus")}
    both["prometheus_labels"] = recorded.prometheus_labels | wanted.prometheus_labels
    if not writer.check_mode:
        update_telemetry_record(writer, replace(wanted, **both))
    labels = exactly(wanted.prometheus_labels, recorded.prometheus_labels)
    with skip_if_forbidden_in_plan(
        cluster, "the telemetry objects, beyond the variables that they were made from", warn
    ):
        with_secret = _needs_secret(cluster, wanted)
        _reconcile(
            writer, record, controller, replace(wanted, prometheus_labels=labels), kinds, with_secret=with_secret
        )
    update_telemetry_record(writer, wanted)
    return result


def remove_telemetry(writer: Writer, controller_namespace: str) -> None:
    for kind in _kinds(read_telemetry_record(writer.cluster)):
        writer.reconcile(kind, NAME, controller_namespace if kind.namespaced else None, None)


def telemetry_faults(cluster: Cluster, configured: TelemetryRecord) -> Iterator[str]:
    """What would keep a scraper from the metrics. The API server strips credentials, so it cannot relay a scrape."""
    if not accounts(configured):
        return
    record = read_cluster_record(cluster)
    controller = _controller(cluster, record)
    rehearsal = Writer(cluster, check_mode=True)
    monitor = _read_monitor(cluster, record, configured)
    kinds = _UNCHANGED if has_first_alerts(monitor) else _kinds(configured)
    # A Secret that is not needed still works.
    with_secret = _scrapes_with_secret(monitor) or _needs_secret(cluster, configured)
    _reconcile(rehearsal, record, controller, configured, kinds, with_secret=with_secret)
    if rehearsal.changes:
        subjects = some_of([change.subject for change in rehearsal.changes])
        yield f"Missing or out of date: {subjects}. Run gatehouse.kueue.telemetry for the cluster's owner."
    for scraper, account in accounts(configured).items():
        namespace, name = account.split("/")
        if cluster.get(SERVICE_ACCOUNT, name, namespace) is None:
            yield f"ServiceAccount {account} does not exist. Correct kueue_telemetry_{scraper}."
        elif not _may_scrape(cluster, namespace, name):
            yield f"ServiceAccount {account} may not get /metrics. Check ClusterRoleBinding {NAME}."
    configuration = record.controller and read_kueue_configuration(cluster, record.controller)
    if configuration and not dig(configuration, "metrics", "enableClusterQueueResources"):
        yield "Kueue reports no quota. Leave metrics.enableClusterQueueResources on in kueue_controller_config."


def outdated_telemetry(cluster: Cluster, configured: TelemetryRecord) -> str | None:
    """What applying telemetry again would improve. It works as it is, so that is no fault."""
    monitor = _read_monitor(cluster, read_cluster_record(cluster), configured)
    if has_first_alerts(monitor):
        return "Prometheus has an earlier release's alerts, which miss starving work and a first burst of evictions."
    if _scrapes_with_secret(monitor) and takes_own_token(cluster, configured.prometheus):
        return f"Prometheus scrapes with the token in the Secret {NAME}, which never expires. It could use its own."
    return None


def _read_monitor(cluster: Cluster, record: ClusterRecord, telemetry: TelemetryRecord) -> JSON | None:
    return cluster.get(_SERVICE_MONITOR, NAME, record.controller_namespace) if telemetry.prometheus else None


def _scrapes_with_secret(monitor: JSON | None) -> bool:
    return any("authorization" in endpoint for endpoint in dig(monitor, "spec", "endpoints", default=[]))


def _needs_secret(cluster: Cluster, wanted: TelemetryRecord) -> bool:
    """Whether Prometheus is to scrape with a token in a Secret."""
    return bool(wanted.prometheus) and not takes_own_token(cluster, wanted.prometheus)


def _kinds(*records: TelemetryRecord) -> tuple[Resource, ...]:
    if any(record.prometheus for record in records):
        return _FOR_ALL + _FOR_PROMETHEUS
    return _FOR_ALL if any(map(accounts, records)) else ()


def _home(kind: Resource, controller: Controller) -> str | None:
    return controller.namespace if kind.namespaced else None


def _controller(cluster: Cluster, record: ClusterRecord) -> Controller:
    controller = read_controller(cluster, record.controller_namespace)
    if controller.deployment is None:
        raise Refused(f"{controller.rollout_obstacle}. Run gatehouse.kueue.rollout for the cluster's owner first.")
    return controller


def _reconcile(
    writer: Writer,
    record: ClusterRecord,
    controller: Controller,
    wanted: TelemetryRecord,
    kinds: tuple[Resource, ...],
    *,
    with_secret: bool,
) -> None:
    scope = _scope(writer.cluster, record, controller)
    # Beside a Secret, Prometheus' own account keeps the permission, for a scrape that someone has configured by hand.
    readers = [*accounts(wanted).values(), *([f"{controller.namespace}/{NAME}"] if with_secret else [])]
    objects = {
        _SERVICE: scraping.service(wanted, scope),
        CLUSTER_ROLE: scraping.reader_role(),
        CLUSTER_ROLE_BINDING: scraping.binding(CLUSTER_ROLE, readers),
        ROLE: scraping.discovery_role(),
        ROLE_BINDING: scraping.binding(ROLE, [wanted.prometheus] if wanted.prometheus else []),
        SERVICE_ACCOUNT: scraping.scraping_account() if with_secret else None,
        SECRET: scraping.scraping_token() if with_secret else None,
        _SERVICE_MONITOR: scraping.service_monitor(wanted, with_secret=with_secret),
        _PROMETHEUS_RULE: scraping.prometheus_rule(wanted, scope),
    }
    # A token goes only once the ServiceMonitor has moved off it.
    for kind in sorted(kinds, key=lambda kind: objects[kind] is None):
        writer.reconcile(kind, NAME, _home(kind, controller), objects[kind] if kind in _kinds(wanted) else None)


def _scope(cluster: Cluster, record: ClusterRecord, controller: Controller) -> Scope:
    published_queues = record.queues
    names = [*published_queues.cluster_queues.values()]
    quotas = [
        quota for raw in cluster.get_many(CLUSTER_QUEUE, names).values() for quota in ClusterQueue.from_json(raw).quotas
    ]
    return Scope(
        selector=dig(controller.deployment, "spec", "selector", "matchLabels"),
        queues=sorted(names),
        flavors=sorted({quota.flavor.name for quota in quotas}),
        resources=sorted({resource for quota in quotas for resource in quota.nominal}),
        priority_classes=sorted(published_queues.priority_classes.values()),
    )


def _may_scrape(cluster: Cluster, namespace: str, name: str) -> bool:
    """Whether the service account may get /metrics, asked as Kueue's endpoint asks it for each scrape."""
    spec = {
        "user": f"system:serviceaccount:{namespace}:{name}",
        "nonResourceAttributes": {"path": "/metrics", "verb": "get"},
    }
    review = cluster.send(
        Request("POST", SUBJECT_REVIEW.path(), f"ask whether {namespace}/{name} may scrape", body={"spec": spec})
    )
    return bool(review["status"]["allowed"])
