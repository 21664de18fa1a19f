"""Read all that a survey goes by. Each read is needed, so one that is forbidden fails the survey."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ..._base.amounts import Amounts, total
from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, dig, name_of, namespace_of
from ..._base.resources import CLUSTER_QUEUE, CRON_JOB, LIMIT_RANGE, RUNTIME_CLASS, Key, Resource
from ..._changes.review.namespaces import captured_work
from ..._kube import Cluster, Read
from ..._kueue.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET
from ..._kueue.objects import CONFIGURATION
from ..._kueue.pods.charge import ChargeContext, pod_charge
from ..._kueue.pods.devices import resource_for
from ..._kueue.pods.pod_spec import PodSpec
from ..._kueue.workloads import owners_of
from ..._live.budgets import read_claim_templates
from ..._live.controller.configuration import read_live_kueue
from ..._live.kueue_api import kueue_objects
from ..._live.work.snapshot import Snapshot
from ..._records.store import read_deployment_record
from .rules.first_queue import batch_namespaces
from .rules.seen import SERVICE_KINDS, Load, Seen, SeenWork


def read_cluster(cluster: Cluster, deployment: str, *, node_autoscaler: bool) -> Seen:
    snapshot = Snapshot(cluster, node_autoscaler=node_autoscaler)
    reads: list[Read] = [
        lambda: cluster.identity,
        lambda: snapshot.rules,
        lambda: snapshot.namespaces,
        lambda: snapshot.supply,
        partial(read_claim_templates, cluster),
        *(partial(cluster.list, kind) for kind in (RUNTIME_CLASS, LIMIT_RANGE)),
        *(partial(_configuration_objects, cluster, kind) for kind in CONFIGURATION),
    ]
    with cluster.prefetched(*reads):
        return _seen(snapshot, deployment)


def _seen(snapshot: Snapshot, deployment: str) -> Seen:
    cluster, record = snapshot.cluster, snapshot.record
    objects = dict(each for kind in CONFIGURATION for each in _configuration_objects(cluster, kind))
    context = ChargeContext.from_json(snapshot.rules, cluster.list(RUNTIME_CLASS), cluster.list(LIMIT_RANGE))
    context = _with_devices(cluster, context, is_installed=snapshot.installed is not None)
    pods = _Pods(context)
    work = _distinct(_work(cluster, pods))
    seen = Seen(
        deployment=record.owner or deployment,
        namespaces=snapshot.namespaces,
        supply=snapshot.supply,
        work=[each for each in work if each.namespace in snapshot.namespaces],
        loads=[Load(*key, charge) for key, charge in sorted(pods.charges.items())],
        critical=pods.critical,
        context=context,
        objects=objects,
        record=record,
        toggle=read_deployment_record(cluster, record.owner) if record.owner else None,
        time_rules=snapshot.timetable.rules,
        their_kueue=snapshot.their_kueue,
        has_kueue_api=cluster.serves(CLUSTER_QUEUE),
    )
    if seen.has_kueue_api and snapshot.installed is None:
        _require_adoptable(cluster, seen)
    if seen.has_queues:
        return seen
    frameworks = snapshot.installed.integrations if snapshot.installed else record.frameworks
    return replace(seen, captured=_captured(cluster, frameworks, batch_namespaces(seen)))


def _with_devices(cluster: Cluster, context: ChargeContext, *, is_installed: bool) -> ChargeContext:
    """Add the ResourceClaimTemplates. A Kueue that is yet to be installed is given a resource for each DeviceClass."""
    templates, rules = read_claim_templates(cluster), context.rules
    if not is_installed:
        classes = sorted({name for template in templates for name in template.devices})
        rules = replace(rules, resource_of_class={name: resource_for(name) for name in classes})
    return replace(context, rules=rules, claim_templates=templates)


class _Pods:
    """What the Pods add up to. They are streamed, and none is kept."""

    def __init__(self, context: ChargeContext) -> None:
        self._context = context
        self.charges: dict[tuple[str, str, bool], Amounts] = {}
        self.critical: set[str] = set()

    def count(self, pod: JSON, *, is_service: bool) -> None:
        if dig(pod, "spec", "priorityClassName", default="").startswith("system-"):
            self.critical.add(namespace_of(pod))
        if (node := pod["spec"].get("nodeName")) and not POD.ending(pod):
            key, spec = (namespace_of(pod), node, is_service), PodSpec.from_json(pod["spec"])
            rules, claims = self._context.rules, self._context.claims_of(spec, namespace_of(pod))
            charges = [pod_charge(spec, rules), claims.charge(rules.resource_of_class)]
            self.charges[key] = total([self.charges.get(key, {}), *charges])


def _work(cluster: Cluster, pods: _Pods) -> Iterator[SeenWork]:
    for resource in (CRON_JOB, JOB, DEPLOYMENT, STATEFUL_SET):
        yield from (SeenWork.of(resource, raw) for raw in cluster.list(resource))
    for pod in cluster.list(POD):
        owners = {owner.kind for owner in owners_of(pod)}
        pods.count(pod, is_service=bool(owners & SERVICE_KINDS))
        if not owners & {JOB.kind, *SERVICE_KINDS}:
            yield SeenWork.of(POD, pod)


def _distinct(work: Iterable[SeenWork]) -> list[SeenWork]:
    first: dict[object, SeenWork] = {}
    for each in work:
        key = each.namespace, each.local_queue, each.is_batch, json.dumps(each.body)
        first[key] = min(first.get(key, each), each, key=lambda alike: alike.rank)
    return sorted(first.values(), key=lambda each: each.rank)


def _configuration_objects(cluster: Cluster, kind: Resource) -> Iterator[tuple[Key, JSON]]:
    """List Kueue's configuration objects of one kind.

    A kind that the cluster does not serve is not asked for, since narrow RBAC would be refused even that.
    """
    if kind is CLUSTER_QUEUE or cluster.serves(kind):
        for obj in kueue_objects(cluster, kind):
            yield Key(kind, name_of(obj), obj["metadata"].get("namespace")), obj


def _captured(cluster: Cluster, frameworks: Collection[str], namespaces: Collection[str]) -> dict[str, str]:
    work = captured_work(cluster, frameworks, namespaces, ())
    return {each["namespace"]: "{kind} {namespace}/{name} {why}".format_map(each) for each in reversed(work)}


def _require_adoptable(cluster: Cluster, seen: Seen) -> None:
    """Raise what keeps a Kueue from being recognised. A draft would otherwise install a second one beside it."""
    try:
        read_live_kueue(cluster)
    except Refused as error:
        if queues := [*map(name_of, seen.objects_of(CLUSTER_QUEUE))]:
            raise Refused(f"The ClusterQueues {some_of(queues, 3)} cannot be adopted. {error}") from None
