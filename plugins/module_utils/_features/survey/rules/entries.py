"""Live queues and cohorts that this collection made, as entries of kueue_queues and kueue_cohorts again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ...._base.amounts import as_strings
from ...._base.names import is_ours
from ...._base.objects import JSON, dig
from ...._base.patches import without_nulls
from ...._base.resources import ADMISSION_CHECK, PROVISIONING_REQUEST_CONFIG, RESOURCE_FLAVOR, TOPOLOGY, Key
from ...._inventory.queues.admission_checks import provisioning_entry
from ...._kueue.cluster_queue import ClusterQueue, Groups, Quota
from ...._kueue.cohorts import Cohort
from ...._kueue.flavors import Flavor
from ...._records.applied_budget import applied_default_flavor, sharing_spec
from ...._records.applied_manifest import is_from_manifest
from ...._records.names import DEFAULT_FLAVOR, QueueNames

Objects = Mapping[Key, JSON]


def queue_entry(raw: JSON, objects: Objects, names: QueueNames) -> JSON:
    queue = ClusterQueue.from_json(raw)
    sharing, declared_name = sharing_spec(queue), _declared_names(applied_default_flavor(raw), names)

    def nodes_of(name: str) -> JSON:
        live = objects.get(Key(RESOURCE_FLAVOR, name))
        if live is None or declared_name(name) == DEFAULT_FLAVOR:
            return {}
        flavor = Flavor.from_json(live, objects.get(Key(TOPOLOGY, dig(live, "spec", "topologyName"))))
        return {
            "node_labels": flavor.labels,
            "node_taints": flavor.spec.get("nodeTaints"),
            "tolerations": flavor.spec.get("tolerations"),
            "topology": [*flavor.topology_levels],
        }

    last = queue.last_acceptable_flavor
    concurrent = {"mode": queue.migration_mode, "last_acceptable_flavor": last and declared_name(last)}
    return _given(
        _quotas(queue.groups, declared_name, nodes_of)
        | {
            "cohort": queue.cohort,
            "queueing_strategy": sharing.get("queueingStrategy"),
            "preemption": sharing.get("preemption"),
            "weight": dig(sharing, "fairSharing", "weight"),
            "admission_checks": [*_checks(queue, objects, names, declared_name)],
            "gated_jobs": names.restart_check in queue.references or None,
            "concurrent_admission": concurrent if queue.concurrent_admission else None,
        }
    )


def cohort_entry(raw: JSON, default_flavor: str, names: QueueNames) -> JSON:
    cohort = Cohort.from_json(raw)
    quotas = _quotas(cohort.groups, _declared_names(default_flavor, names), lambda _name: {})
    return _given(quotas | {"parent": cohort.parent, "weight": dig(cohort.other_spec, "fairSharing", "weight")})


def _declared_names(default_flavor: str | None, names: QueueNames) -> Callable[[str], str]:
    return lambda flavor: DEFAULT_FLAVOR if flavor == default_flavor else names.unprefixed(flavor)


def _quotas(groups: Groups, declared_name: Callable[[str], str], nodes_of: Callable[[str], JSON]) -> JSON:
    def limits(quota: Quota) -> JSON:
        return {"borrowing_limit": as_strings(quota.borrowing_limit), "lending_limit": as_strings(quota.lending_limit)}

    def flavor(quota: Quota) -> JSON:
        name = quota.flavor.name
        budget = {"budget": as_strings(quota.nominal)}
        return _given({"name": declared_name(name)} | nodes_of(name) | budget | limits(quota))

    lists = [{"flavors": [*map(flavor, group)]} for group in groups]
    if len(lists) != 1:
        return {"resource_groups": lists}
    first, *others = groups[0]
    is_plain = not others and declared_name(first.flavor.name) == DEFAULT_FLAVOR
    return as_strings(first.nominal) | limits(first) if is_plain else lists[0]


def _checks(
    queue: ClusterQueue, objects: Objects, names: QueueNames, declared_name: Callable[[str], str]
) -> Iterator[JSON]:
    for check in (check for check in queue.checks if check.name != names.restart_check):
        entry: JSON = {"name": check.name, "flavors": [*map(declared_name, check.flavors)]}
        live = objects.get(Key(ADMISSION_CHECK, check.name), {})
        config = objects.get(Key(PROVISIONING_REQUEST_CONFIG, check.name))
        if config and is_ours(live) and not is_from_manifest(live):
            entry |= {"name": names.unprefixed(check.name), "provisioning": provisioning_entry(config["spec"])}
        yield _given(entry)


def _given(entry: JSON) -> JSON:
    return {key: value for key, value in without_nulls(entry).items() if value not in ([], {})}
